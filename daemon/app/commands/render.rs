//! `render`: a cluster's objects, offline.

use phasegate_manifest::yaml;
use serde_json::Value;

use super::Exit;
use crate::checkout::{Checkout, Decrypt};
use crate::cli::{Common, Format};
use crate::console;
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    cluster: String,
}

pub async fn run(common: &Common, arguments: &Arguments) -> Result<Exit, Error> {
    let format = common.format(&[Format::Yaml, Format::Json])?;
    // What is never decrypted cannot be printed.
    let plans = Checkout::open(common, Decrypt::No).await?.plans_of(&arguments.cluster).await?;
    plans.warnings.iter().for_each(|warning| console::warning(&warning.to_string()));
    let objects = [&plans.provision, &plans.cluster]
        .into_iter()
        .flat_map(|plan| plan.in_order().iter().map(|at| &**plan.steps[*at].object.body));
    print_objects(objects, format)
}

/// As a YAML stream, or as one JSON array.
pub fn print_objects<'a>(objects: impl Iterator<Item = &'a Value>, format: Format) -> Result<Exit, Error> {
    match format {
        Format::Json => console::print_json(&objects.cloned().collect())?,
        _ => console::print(&objects.map(yaml::emit).collect::<Vec<_>>().join("---\n"))?,
    }
    Ok(Exit::Done)
}
