//! CEL over JSON values, bounded and repeatable.
//!
//! This is the only crate that uses `cel`. It adds what that crate lacks: Kubernetes' libraries, a cost
//! limit, a fixed order for the keys of a map, and errors that quote no value, since a value may be a secret.

#![warn(missing_docs, unreachable_pub)]

mod check;
mod cost;
mod environment;
mod error;
mod instrument;
mod library;
pub mod limits;
mod macros;
mod reads;
mod tree;
mod value;
mod withheld;

use std::cell::Cell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use cel::common::value::CowVal;
use cel::parser::PrattParser;
use cel::{Context, IdedExpr};
use serde_json::Value;

pub use error::ExpressionError;

/// Up to this depth an expression runs on the caller's stack, and past it on a thread of its own.
const SHALLOW: usize = 5;
const DEEP_STACK_BYTES: usize = 64 << 20;

/// A parsed expression, ready to be evaluated any number of times.
pub struct Expression {
    source: String,
    tree: IdedExpr,
    depth: usize,
    reads: Vec<Vec<String>>,
}

impl Expression {
    /// Parses CEL. A name that is not defined fails only when it is evaluated.
    pub fn compile(source: &str) -> Result<Self, ExpressionError> {
        Self::compile_with(source, |_| Ok(()))
    }

    /// Also refuses what would otherwise fail only when it is reached: an unknown function, a pattern that
    /// is not valid, or a variable other than these. A variable's name may have dots in it.
    pub fn compile_strictly(source: &str, variables: &[&str]) -> Result<Self, ExpressionError> {
        Self::compile_with(source, |tree| check::names(tree, variables))
    }

    fn compile_with(
        source: &str,
        check: impl FnOnce(&mut IdedExpr) -> Result<(), ExpressionError> + Send,
    ) -> Result<Self, ExpressionError> {
        if source.len() > limits::LENGTH {
            return Err(ExpressionError::TooLong);
        }
        // Every level of nesting takes at least one mark.
        let marks = source.bytes().filter(u8::is_ascii_punctuation).count();
        guarded(marks, || {
            // Unlike the generated parser, this one takes linear time on any input.
            let parser = PrattParser::new()
                .enable_optional_syntax(true)
                .enable_ident_escape_syntax(true)
                .max_recursion_depth(limits::DEPTH as u16);
            let mut tree = parser.parse(source)?;
            macros::expand(&mut tree);
            let depth = tree::depth(&mut tree);
            if depth > limits::DEPTH {
                return Err(ExpressionError::TooDeep);
            }
            check(&mut tree)?;
            let reads = reads::collect(&mut tree);
            instrument::meter(&mut tree);
            Ok(Self { source: source.to_owned(), tree, depth, reads })
        })
    }

    /// The text that was compiled.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Paths such as `["vars", "replicas"]`. The result depends on nothing but the values at these.
    pub fn reads(&self) -> &[Vec<String>] {
        &self.reads
    }

    /// An absent optional value comes back as `null`.
    pub fn evaluate(&self, variables: &[(&str, &Value)]) -> Result<Value, ExpressionError> {
        self.evaluate_in(&Bindings::new(variables))
    }

    /// As [`evaluate`](Self::evaluate), with variables that are converted already.
    pub fn evaluate_in(&self, bindings: &Bindings<'_>) -> Result<Value, ExpressionError> {
        self.run(bindings, |result| value::to_json(result.as_ref()))
    }

    fn run<'v, T: Send>(
        &self,
        bindings: &Bindings<'v>,
        finish: impl FnOnce(CowVal<'_, 'v>) -> Result<T, ExpressionError> + Send,
    ) -> Result<T, ExpressionError> {
        guarded(self.depth, || {
            withheld::watching(|| {
                let result = cost::limited(|| cel::Value::resolve_val(&self.tree, &bindings.context));
                bindings.steps.fetch_add(cost::spent(), Ordering::Relaxed);
                finish(result??)
            })
        })
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Expression").field(&self.source).finish()
    }
}

/// Variables converted once for many evaluations.
pub struct Bindings<'v> {
    context: Context<'v, 'v>,
    steps: AtomicUsize,
}

impl<'v> Bindings<'v> {
    /// From names and their values.
    pub fn new(variables: &[(&str, &'v Value)]) -> Self {
        let mut bindings =
            Self { context: Context::with_env(environment::shared()), steps: AtomicUsize::new(0) };
        variables.iter().for_each(|(name, value)| bindings.set(name, value));
        bindings
    }

    /// Adds or replaces one variable.
    pub fn set(&mut self, name: &str, value: &'v Value) {
        self.context.add_variable_as_val(name, value::from_json(value, None));
    }

    /// The steps of all evaluations so far, for a caller that bounds their sum.
    pub fn steps(&self) -> usize {
        self.steps.load(Ordering::Relaxed)
    }

    /// As [`set`](Self::set), for a value of which the strings that hold `mask` are not known. An expression
    /// that uses one of those fails with [`ExpressionError::Withheld`].
    pub fn set_masked(&mut self, name: &str, value: &'v Value, mask: &str) {
        self.context.add_variable_as_val(name, value::from_json(value, Some(mask)));
    }

    /// Adds a variable that holds an expression's result, which need not be JSON.
    pub fn define(&mut self, name: &str, expression: &Expression) -> Result<(), ExpressionError> {
        let result = expression.run(self, |result| Ok(result.into_owned()))?;
        self.context.add_variable_as_val(name, result);
        Ok(())
    }
}

thread_local! {
    static HAS_DEEP_STACK: Cell<bool> = const { Cell::new(false) };
}

/// Runs many evaluations on one thread with a deep stack, where each might otherwise start its own.
pub fn in_bulk<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, ExpressionError> {
    guarded(usize::MAX, || {
        HAS_DEEP_STACK.set(true);
        Ok(work())
    })
}

/// Runs `cel` with enough stack for `depth` levels, and turns its panics into errors.
fn guarded<T: Send>(
    depth: usize,
    work: impl FnOnce() -> Result<T, ExpressionError> + Send,
) -> Result<T, ExpressionError> {
    if depth <= SHALLOW || HAS_DEEP_STACK.get() {
        return catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(ExpressionError::Internal));
    }
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(DEEP_STACK_BYTES).spawn_scoped(scope, work);
        worker.ok().and_then(|worker| worker.join().ok()).unwrap_or(Err(ExpressionError::Internal))
    })
}

#[cfg(test)]
mod tests;
