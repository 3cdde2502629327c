//! The command lines in `--help` and in the CI examples, given to the real parser.

use phasegate_manifest::Json;
use phasegate_rig::{Process, repository_root};

use super::{commands, documents, read};
use crate::support::phasegate;

/// The arguments of each call of phasegate in a shell script. A shell variable stands for `1`.
pub(super) fn calls(script: &str) -> Vec<Vec<String>> {
    let script = script.replace("\\\n", " ");
    let mut calls = Vec::new();
    for line in script.lines().filter(|line| line.contains("phasegate ")) {
        let words = shlex::split(line).unwrap_or_else(|| panic!("a shell cannot read `{line}`"));
        for command in words.split(|word| ["&&", "||", "|", ";", "&"].contains(&word.as_str())) {
            let mut words = command.iter().skip_while(|word| word.contains('='));
            if words.next().is_some_and(|program| program.rsplit('/').next() == Some("phasegate")) {
                let arguments =
                    words.take_while(|word| !word.trim_start_matches('2').starts_with(['>', '<']));
                calls.push(
                    arguments.map(|word| if word.starts_with('$') { "1" } else { word }.to_owned()).collect(),
                );
            }
        }
    }
    calls
}

/// Why the parser refuses these arguments, if it does.
pub(super) fn refusal(arguments: &[String]) -> Option<String> {
    let output = phasegate(["--parse-only"]).args(arguments).run();
    (output.code != Some(0)).then(|| format!("phasegate {}: {}", arguments.join(" "), output.stderr))
}

#[test]
fn a_wrong_command_line_is_noticed_and_a_right_one_does_nothing() {
    let verdicts = |script| calls(script).iter().map(|call| refusal(call).is_none()).collect::<Vec<_>>();
    assert_eq!(verdicts("cd x && A=b phasegate render absent > out # --why"), [true]);
    assert_eq!(
        verdicts("phasegate render\nphasegate diff \\\n --yess\nphasegate diff --timeout soon"),
        [false; 3]
    );
}

#[test]
fn every_commands_help_has_an_example_that_parses() {
    for command in commands().iter().map(|command| Some(command.as_str())).chain([None]) {
        let help = phasegate(command).arg("--help").run().expect_success().stdout;
        let examples = help.split_once("\nExample").unwrap_or_else(|| panic!("no example in:\n{help}")).1;
        let calls = calls(examples);
        assert!(calls.iter().any(|call| command.is_none_or(|command| call[0] == command)), "{help}");
        calls.iter().for_each(|call| assert_eq!(refusal(call), None));
    }
}

#[test]
fn the_ci_examples_pass_their_linters_and_their_commands_parse() {
    let [github, gitlab] =
        ["github", "gitlab"].map(|name| repository_root().join(format!("deploy/ci/{name}.yml")));
    Process::new("actionlint").arg(&github).run().expect_success();
    Process::new("check-jsonschema")
        .args(["--builtin-schema", "vendor.gitlab-ci"])
        .arg(&gitlab)
        .run()
        .expect_success();

    let [github, gitlab] = [github, gitlab].map(|path| documents(&read(path)).remove(0));
    for job in ["validate", "comment"] {
        let steps = github["jobs"][job]["steps"].items().iter().map(|step| step["run"].text());
        let lines = gitlab[job]["script"].items().iter().map(Json::text);
        for script in [Vec::from_iter(steps).join("\n"), Vec::from_iter(lines).join("\n")] {
            assert!(!script.contains("${{"), "the forge would paste text into this script:\n{script}");
            let [call] = &calls(&script)[..] else { panic!("not one call in:\n{script}") };
            assert_eq!((call[0].as_str(), refusal(call)), (job, None));
        }
    }
}
