//! Completions, man pages, colour and closed pipes.

use phasegate_rig::{Process, Scratch};

use super::{commands, read, starter};
use crate::support::phasegate;

#[test]
fn bash_completes_commands_and_flags() {
    let complete = |words: &str| {
        let script = r#"source <("$0" completions bash); COMP_WORDS=(phasegate "$@") COMP_CWORD=$#
            _phasegate phasegate "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        let bash = Process::new("bash").args(["-c", script, env!("CARGO_BIN_EXE_phasegate")]);
        bash.args(words.split(' ')).run().expect_success().stdout
    };
    assert_eq!(complete("valid"), "validate\n");
    assert_eq!(complete("apply --no-w"), "--no-wait\n");
}

#[test]
fn every_command_has_a_man_page_with_its_example() {
    let directory = Scratch::new();
    phasegate(["man", "man1"]).current_dir(directory.path()).run().expect_success();
    for command in commands() {
        let page = read(directory.join(format!("man1/phasegate-{command}.1")));
        assert!(page.split_once("Example").unwrap().1.contains(&format!("phasegate {command}")), "{page}");
    }
}

#[test]
fn no_color_beats_forced_colour_in_help_and_in_errors() {
    for argument in ["--help", "--nonsense"] {
        let is_coloured = |no_color| {
            let output = phasegate([argument]).env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color).run();
            (output.stdout + &output.stderr).contains('\x1b')
        };
        assert_eq!([is_coloured(""), is_coloured("1")], [true, false], "{argument}");
    }
}

/// With standard output and standard error on a pipe whose reader has gone.
pub(super) fn unheard(program: impl AsRef<std::ffi::OsStr>) -> Process {
    Process::new("bash").args(["-c", r#"exec 3> >(:); wait $!; exec "$0" "$@" >&3 2>&3"#]).arg(program)
}

/// The commands that need a cluster meet a closed pipe in `installing` too, where they have one.
#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let directory = starter();
    directory.write("base/kustomization.yaml", "configMapGenerator: [{name: a, literals: [a=b]}]");
    directory.write("node.yaml", "{variant: fcos, version: 1.5.0}");
    let done = "--help,--version,init other,validate,render dev,explain dev,build base,vendor,ignition node.yaml,\
        schema cluster,completions zsh,man man1";
    let failed = "--nonsense,render absent,diff,apply,status,suspend dev,resume dev,comment --pr 1";
    for (lines, code) in [(done, 0), (failed, 2)] {
        for line in lines.split(',') {
            let command = unheard(env!("CARGO_BIN_EXE_phasegate")).args(line.split(' '));
            command.current_dir(directory.path()).run().expect_code(code);
        }
    }
}
