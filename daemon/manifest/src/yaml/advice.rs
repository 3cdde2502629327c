//! What to do about a syntax error, where the cause is one that an editor hides or a paste brings along.

/// `line` counts from 1. The parser notices some faults only on the line after them.
pub(super) fn for_syntax_error(text: &str, line: usize) -> &'static str {
    let lines = || text.lines().take(line).skip(line.saturating_sub(2));
    if lines().any(|line| line.starts_with("```")) {
        "remove the Markdown fence around the YAML"
    } else if lines().any(|line| line.contains('\u{a0}')) {
        "replace the no-break space (U+00A0) on this line or the one before with a plain one"
    } else {
        "check the indentation, quotes and brackets on this line and the one before"
    }
}

#[cfg(test)]
mod tests {
    use crate::yaml::{Dialect, parse};

    #[test]
    fn what_came_with_a_paste_is_named() {
        for (text, advice) in [
            ("```yaml\na: b\n```\n", "Markdown fence"),
            ("a:\u{a0}b\nc: d\n", "no-break space"),
            ("a: x\u{a0}y\nb: c\nd: e: f\n", "check the indentation"),
        ] {
            let problem = parse("a.yaml", text, Dialect::Kubectl).unwrap_err().to_string();
            assert!(problem.contains(advice), "{problem}");
        }
    }
}
