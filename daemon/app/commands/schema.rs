//! `schema`: what editors need to complete and check a repository's files.

use clap::ValueEnum;
use phasegate_spec::Schema;

use super::Exit;
use crate::console;
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// The kind of file
    kind: Kind,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Kind {
    Cluster,
    Layer,
    Fleet,
}

impl Kind {
    fn text(self) -> String {
        let schema = match self {
            Self::Cluster => Schema::Cluster,
            Self::Layer => Schema::Layer,
            Self::Fleet => Schema::Fleet,
        };
        format!("{:#}\n", schema.json())
    }
}

pub fn run(Arguments { kind }: &Arguments) -> Result<Exit, Error> {
    console::print(&kind.text())?;
    Ok(Exit::Done)
}

/// Every schema's file name and text.
pub(super) fn files() -> impl Iterator<Item = (String, String)> {
    Kind::value_variants().iter().map(|kind| (format!("{kind:?}.json").to_lowercase(), kind.text()))
}
