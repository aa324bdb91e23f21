# Writes the files in this folder, with R 4 and haven: the table of test_formats.py in R's own ways.
library(haven)
plain <- data.frame(
  subject = c("Zoë", "Zoë", "007"), p = c(0.25, 0.5, 0.5), ambiguity = c(0, 0.24, 0.5),
  prize = c(1250.5, 800, 1200), ref_prize = 400L, choice = c(1L, 0L, NA), rt = c(0.75, 1.125, 2.5)
)
factors <- transform(plain, subject = factor(subject), prize = factor(prize), choice = choice == 1)
saveRDS(factors, "factors.rds", compress = "xz")

latin1 <- transform(plain, subject = iconv(subject, "UTF-8", "latin1"))
Encoding(latin1$subject) <- "unknown"
saveRDS(latin1, "latin1.rds", version = 2)

trials <- tibble::as_tibble(plain)
trials$choice <- labelled(c(1, 0, tagged_na("a")), c(sure = 0, lottery = 1, slow = tagged_na("a")))
write_dta(trials, "labelled.dta")

trials$choice <- labelled_spss(c(1, 0, -99), c(sure = 0, lottery = 1, slow = -99), na_values = -99)
trials$group <- labelled(c(1, 1, 2), c(control = 1, patient = 2))
trials$age <- labelled_spss(c(30, 30, 998), c(refused = 998), na_range = c(900, 999))
trials$day <- as.Date(c("2020-01-02", "2020-01-02", NA))
write_sav(trials, "labelled.zsav", compress = "zsav")

trials$z <- scale(1:3)
trials$steps <- list(c(1, 2), NULL, 3)
people <- data.frame(id = c("Zoë", "007"), age = c(30, 41))
fit <- lm(rt ~ p, plain)
twice <- function(x) 2 * x
n <- 3
save(trials, people, fit, twice, n, file = "workspace.RData")

# Hmisc and REDCap put the class "labelled" before "factor".
odd <- data.frame(subject = "007", p = 0.5, ref_prize = 4, choice = c(1, 0, 1))
odd$prize <- structure(factor(c(20, 6, 8)), class = c("labelled", "factor"), label = "Prize")
odd$when <- as.POSIXlt(rep("2020-01-02", 3), tz = "UTC")
results <- data.frame()
save(odd, results, file = "odd.RData")
saveRDS(cbind(odd[1:5], prize = 1:3), "twice.rds")
