//! `init`: a first repository.

use std::path::PathBuf;

use super::{Exit, schema};
use crate::console;
use crate::error::Error;

const STARTER: [(&str, &str); 4] = [
    ("clusters/dev.yaml", include_str!("../starter/clusters/dev.yaml")),
    ("layers/base.yaml", include_str!("../starter/layers/base.yaml")),
    ("components/hello/hello.yaml", include_str!("../starter/components/hello/hello.yaml")),
    ("fleet.yaml", include_str!("../starter/fleet.yaml")),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Created if need be
    #[arg(default_value = ".")]
    dir: PathBuf,
}

pub fn run(Arguments { dir }: &Arguments) -> Result<Exit, Error> {
    let starter = STARTER.map(|(name, text)| (dir.join(name), text.to_owned()));
    // The dot keeps them from being read as manifests by a component whose path is the root.
    let schemas = schema::files().map(|(name, text)| (dir.join(".schemas").join(name), text));
    let files: Vec<_> = starter.into_iter().chain(schemas).collect();
    if let Some((taken, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(Error::Other(format!(
            "{} exists already, so nothing was written; name another directory",
            taken.display()
        )));
    }
    for (path, text) in &files {
        let written =
            path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, text));
        written.map_err(|error| Error::Other(format!("cannot write {}: {error}", path.display())))?;
        console::print(&format!("{}\n", path.display()))?;
    }
    console::note(
        "Set connection.context in clusters/dev.yaml to a context of your kubeconfig, then run `phasegate diff` there.",
    );
    Ok(Exit::Done)
}
