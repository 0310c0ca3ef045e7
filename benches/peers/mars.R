# Times earth. Arguments: training rows, test rows, features, degree, nk, thresh.
# Reads the training features, the target and the test features as doubles, column after column.
# Prints the seconds to fit and predict, the number of variables used, and then the predictions.
suppressMessages(library(earth))

given <- setNames(as.list(as.numeric(commandArgs(TRUE))), c("train", "test", "width", "degree", "nk", "thresh"))
input <- file("stdin", "rb")
read <- function(rows, columns) matrix(readBin(input, "double", rows * columns, endian = "little"), rows)
train <- read(given$train, given$width)
target <- read(given$train, 1)
test <- read(given$test, given$width)
colnames(train) <- colnames(test) <- paste0("x", seq_len(given$width))

# A small fit loads earth's functions before the clock starts.
few <- seq_len(min(50, given$train))
invisible(predict(earth(train[few, ], target[few], nk = 3), test))

seconds <- system.time({
  model <- earth(train, target, degree = given$degree, nk = given$nk, thresh = given$thresh)
  predicted <- predict(model, test)
})[["elapsed"]]
variables <- sum(colSums(model$dirs[model$selected.terms, , drop = FALSE] != 0) > 0)
cat(sprintf("%.17g", c(seconds, variables, predicted)), sep = "\n")
