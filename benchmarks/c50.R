# C5.0's accuracy and mean size on a CSV file with the columns `class` and `fold`: as a tree, then as rules.
suppressMessages(library(C50))
rows <- read.csv(commandArgs(trailingOnly = TRUE), stringsAsFactors = TRUE, na.strings = "")
folds <- rows$fold
labels <- factor(paste0("k", as.integer(factor(rows$class))))
rows <- rows[!names(rows) %in% c("class", "fold", "animal_name")]
rows <- rows[sapply(rows, function(column) length(unique(column)) > 1)]
# C5.0's own file format trips over punctuation in names and values.
names(rows) <- paste0("c", seq_along(rows))
rows[] <- lapply(rows, function(column) {
  if (is.numeric(column)) column else factor(ifelse(is.na(column), NA, paste0("v", as.integer(factor(column)))))
})

for (as_rules in c(FALSE, TRUE)) {
  results <- sapply(unique(folds), function(fold) {
    held <- folds == fold
    model <- C5.0(rows[!held, ], labels[!held], rules = as_rules)
    c(sum(predict(model, rows[held, ]) == labels[held]), model$size)
  })
  cat(sum(results[1, ]) / nrow(rows), mean(results[2, ]), "\n")
}
