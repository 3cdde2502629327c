//! Regular expressions, compiled only when they need to be: nearly all are plain names.

use regex::Regex;

/// A regular expression that must match a whole text. The default matches any.
#[derive(Clone, Debug, Default)]
pub struct Pattern(Form);

#[derive(Clone, Debug, Default)]
enum Form {
    #[default]
    Any,
    Literal(String),
    /// Its only operator is `.`, as in most groups and images.
    Dotted(String),
    Regex(Regex),
}

impl Pattern {
    /// An empty expression matches any text.
    pub fn whole(expression: &str) -> Result<Self, String> {
        Ok(Self(match expression {
            "" | ".*" => Form::Any,
            _ if has_operators(expression) => {
                Form::Regex(compile(&format!("^(?:{expression})$"), expression)?)
            }
            _ if expression.contains('.') => Form::Dotted(expression.into()),
            _ => Form::Literal(expression.into()),
        }))
    }

    /// Matches only this text, whatever characters it holds.
    pub fn literal(text: &str) -> Self {
        Self(Form::Literal(text.into()))
    }

    /// An expression that may match any part of a text, as a function.
    pub fn anywhere(expression: &str) -> Result<impl Fn(&str) -> bool + use<>, String> {
        let regex = has_operators(expression).then(|| compile(expression, expression)).transpose()?;
        let dotted = expression.to_owned();
        Ok(move |text: &str| match &regex {
            Some(regex) => regex.is_match(text),
            None => {
                dotted.is_empty() || text.char_indices().any(|(at, _)| after(&dotted, &text[at..]).is_some())
            }
        })
    }

    /// Whether it matches the whole of `text`.
    pub fn matches(&self, text: &str) -> bool {
        match &self.0 {
            Form::Any => true,
            Form::Literal(literal) => literal == text,
            Form::Dotted(dotted) => after(dotted, text) == Some(""),
            Form::Regex(regex) => regex.is_match(text),
        }
    }

    pub(super) fn only_match(&self) -> Option<&str> {
        if let Form::Literal(literal) = &self.0 { Some(literal) } else { None }
    }
}

fn has_operators(expression: &str) -> bool {
    expression.contains(|c| "\\+*?()|[]{}^$".contains(c))
}

/// Go reads a brace that starts no repetition as itself, which names such as `${APP}` rely on.
fn compile(expression: &str, written: &str) -> Result<Regex, String> {
    Regex::new(expression)
        .or_else(|_| Regex::new(&expression.replace('{', "\\{")))
        .map_err(|_| format!("`{written}` is not a regular expression"))
}

/// What is left of `text` once `dotted` has matched its start.
fn after<'a>(dotted: &str, text: &'a str) -> Option<&'a str> {
    let mut rest = text.chars();
    dotted
        .chars()
        .all(|want| rest.next().is_some_and(|got| want == '.' || want == got))
        .then_some(rest.as_str())
}
