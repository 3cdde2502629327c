//! `man`: the help of every command, as man pages.

use std::path::PathBuf;

use clap::CommandFactory;

use super::Exit;
use crate::cli::Cli;
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// Created if need be. Pages that are there already are replaced
    dir: PathBuf,
}

pub fn run(Arguments { dir }: &Arguments) -> Result<Exit, Error> {
    std::fs::create_dir_all(dir)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), dir))
        .map_err(|error| Error::Other(format!("cannot write to {}: {error}", dir.display())))?;
    Ok(Exit::Done)
}
