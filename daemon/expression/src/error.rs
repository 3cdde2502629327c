//! Why an expression has no result.

use cel::{ExecutionError, ParseErrors};

use crate::limits;

/// No variant holds a value of a variable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum ExpressionError {
    #[error("not valid CEL: {0}")]
    Syntax(String),
    #[error("longer than {} KiB", limits::LENGTH >> 10)]
    TooLong,
    #[error("nested more than {} levels deep", limits::DEPTH)]
    TooDeep,
    #[error("takes more than {} steps", limits::COST)]
    TooCostly,
    #[error("`{0}` is not a known variable or function")]
    Undefined(String),
    #[error("`{0}` is not defined")]
    NoSuchKey(String),
    #[error("{0}")]
    Failed(String),
    #[error("the result holds {0}, which JSON cannot; convert it with string()")]
    NotJson(String),
    #[error("depends on a value that is not known here")]
    Withheld,
    #[error("the CEL interpreter failed")]
    Internal,
}

const EXPLAINED: &str = "@explained";

/// An error of one of our own functions, whose text is known to quote no value.
pub(crate) fn explained(message: impl ToString) -> ExecutionError {
    ExecutionError::function_error(EXPLAINED, message)
}

impl From<ParseErrors> for ExpressionError {
    fn from(errors: ParseErrors) -> Self {
        match errors.errors.into_iter().next() {
            Some(first) if first.msg.to_lowercase().contains("recursion") => Self::TooDeep,
            Some(first) => Self::Syntax(first.msg.trim_start_matches("Syntax error: ").to_owned()),
            None => Self::Internal,
        }
    }
}

impl From<ExecutionError> for ExpressionError {
    fn from(error: ExecutionError) -> Self {
        use ExecutionError as E;
        Self::Failed(match error {
            E::UndeclaredReference(name) => return Self::Undefined(name.to_string()),
            E::NoSuchKey(key) => return Self::NoSuchKey(key.to_string()),
            E::NoSuchOverload(overload) => overload.to_string(),
            E::UnexpectedType { got, want } => format!("expected {want}, found {got}"),
            E::InvalidArgumentCount { expected, actual } => {
                format!("expected {expected} arguments, found {actual}")
            }
            E::UnsupportedBinaryOperator(operator, left, right) => {
                format!("cannot {operator} {} and {}", left.type_of(), right.type_of())
            }
            E::ValuesNotComparable(left, right) => {
                format!("cannot compare {} with {}", left.type_of(), right.type_of())
            }
            E::FunctionError { function, message } if function == EXPLAINED => message,
            E::FunctionError { function, .. } => format!("{function}() does not accept this value"),
            E::DivisionByZero(_) | E::RemainderByZero(_) => "division by zero".to_owned(),
            E::Overflow(..) => "a number overflows".to_owned(),
            E::IndexOutOfBounds(_) => "an index is out of bounds".to_owned(),
            E::DuplicateKey(_) => "a map has the same key twice".to_owned(),
            _ => "a value has the wrong type for what is done with it".to_owned(),
        })
    }
}
