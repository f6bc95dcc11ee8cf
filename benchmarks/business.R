# Writes public tables from R packages into a folder, each with its target as the column `class`.
folder <- commandArgs(trailingOnly = TRUE)
tables <- list(
  c("modeldata", "attrition", "Attrition"),
  c("modeldata", "credit_data", "Status"),
  c("modeldata", "lending_club", "Class"),
  c("modeldata", "mlc_churn", "churn"),
  c("modeldata", "stackoverflow", "Remote"),
  c("modeldata", "wa_churn", "churn"),
  c("ISLR", "Caravan", "Purchase"),
  c("ISLR", "College", "Private"),
  c("ISLR", "Default", "default"),
  c("ISLR", "OJ", "Purchase"),
  c("AER", "HealthInsurance", "insurance"),
  c("AER", "HMDA", "deny"),
  c("AER", "SwissLabor", "participation")
)
for (table in tables) {
  data(list = table[2], package = table[1])
  rows <- as.data.frame(get(table[2]))
  names(rows)[names(rows) == table[3]] <- "class"
  write.csv(rows, file.path(folder, paste0(table[2], ".csv")), row.names = FALSE, na = "")
}
