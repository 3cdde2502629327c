//! `completions`: a shell's completion script.

use clap::CommandFactory;
use clap_complete::Shell;

use super::Exit;
use crate::cli::Cli;
use crate::console;
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell that will load it
    shell: Shell,
}

pub fn run(Arguments { shell }: &Arguments) -> Result<Exit, Error> {
    // Given standard output itself, the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut Cli::command(), "phasegate", &mut script);
    console::print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Done)
}
