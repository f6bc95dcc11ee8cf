# Writes public tables from R packages into a folder, each with its amount as the column `amount`.
folder <- commandArgs(trailingOnly = TRUE)
tables <- list(
  c("modeldata", "ames", "Sale_Price"),
  c("modeldata", "Sacramento", "price"),
  c("modeldata", "car_prices", "Price"),
  c("ISLR", "Carseats", "Sales"),
  c("ISLR", "Credit", "Balance"),
  c("ISLR", "College", "Outstate"),
  c("ISLR", "Hitters", "Salary"),
  c("AER", "CPS1988", "wage"),
  c("AER", "HousePrices", "price")
)
for (table in tables) {
  data(list = table[2], package = table[1])
  rows <- as.data.frame(get(table[2]))
  names(rows)[names(rows) == table[3]] <- "amount"
  write.csv(rows[!is.na(rows$amount), ], file.path(folder, paste0(table[2], ".csv")), row.names = FALSE, na = "")
}
