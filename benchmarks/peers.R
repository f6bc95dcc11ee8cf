# A peer's accuracy and mean size on a CSV file with the columns `class` and `fold`.
# Rscript peers.R FILE c50|rules|cart
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")
folds <- rows$fold
labels <- factor(paste0("k", as.integer(factor(rows$class))))
rows <- rows[!names(rows) %in% c("class", "fold", "animal_name")]
rows <- rows[sapply(rows, function(column) length(unique(column)) > 1)]
# C5.0's own file format trips over punctuation in names and values.
names(rows) <- paste0("c", seq_along(rows))
rows[] <- lapply(rows, function(column) {
  if (is.numeric(column)) column else factor(ifelse(is.na(column), NA, paste0("v", as.integer(factor(column)))))
})

c50 <- function(held) {
  model <- C50::C5.0(rows[!held, ], labels[!held], rules = arguments[2] == "rules")
  c(sum(predict(model, rows[held, ]) == labels[held]), model$size)
}

# Grown out, and pruned at the least cross-validated error.
cart <- function(held) {
  grown <- rpart::rpart(label ~ ., cbind(rows, label = labels)[!held, ], cp = 0, minsplit = 2)
  model <- rpart::prune(grown, cp = grown$cptable[which.min(grown$cptable[, "xerror"]), "CP"])
  c(sum(predict(model, rows[held, ], type = "class") == labels[held]), sum(model$frame$var == "<leaf>"))
}

set.seed(0)
peer <- if (arguments[2] == "cart") cart else c50
results <- sapply(unique(folds), function(fold) peer(folds == fold))
cat(sum(results[1, ]) / nrow(rows), mean(results[2, ]), "\n")
