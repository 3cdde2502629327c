//! Transpiles Butane and Container Linux Config to Ignition.
//!
//! A document is **read** against its format's schema, its shorthand is **expanded**, and the result is
//! **checked** by Ignition's rules. An additional config goes the same way and is then **merged** in. Values
//! keep their file and line throughout. Everything here is pure: local files arrive through a [`FilesDir`].

#![warn(missing_docs, unreachable_pub)]

mod butane;
mod check;
mod clc;
mod data_url;
mod files_dir;
mod format;
mod node;
mod read;
mod report;
mod schema;
pub mod secret;
mod summary;
mod v3;

use std::str::FromStr;

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_manifest::{Document, Location, Problem, Problems};
use serde_json::Value;

pub use files_dir::FilesDir;
pub use summary::{Change, Part, Summary};

use files_dir::LocalFiles;
use format::Format;
use report::Report;

/// Which language configs are written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transpiler {
    /// Butane, or Ignition 3 itself, to Ignition 3.
    #[default]
    Butane,
    /// Container Linux Config to Ignition 2.3.
    Clc,
}

impl FromStr for Transpiler {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "butane" => Ok(Self::Butane),
            "clc" => Ok(Self::Clc),
            _ => Err("the transpiler is `butane` or `clc`"),
        }
    }
}

/// What to transpile. Expressions are already evaluated and secrets decrypted.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// The language of both configs.
    pub transpiler: Transpiler,
    /// The node's main config.
    pub config: &'a Document,
    /// Extends or overrides `config`.
    pub additional: Option<&'a Document>,
    /// Without one, a config that names a local file is an error.
    pub files_dir: Option<FilesDir<'a>>,
}

/// Has no `Debug`, because the config may hold secrets.
pub struct Transpiled {
    /// Ignition JSON.
    pub config: Result<Value, Problems>,
    /// Also given with errors, which a misspelt key often explains.
    pub warnings: Vec<Problem>,
}

/// Parses a file that holds one config, by the YAML rules of these formats.
pub fn parse(file: &str, text: impl Into<String>) -> Result<Document, Problem> {
    only_document(file, yaml::parse(file, text, Dialect::Spec)?.documents)
}

/// The config among the documents of a file, which must have no other.
pub fn only_document(file: &str, documents: Vec<Document>) -> Result<Document, Problem> {
    let mut documents = documents.into_iter();
    match (documents.next(), documents.next()) {
        (Some(document), None) => Ok(document),
        (None, _) => Err(Problem::at(Location::file(file), "the config is empty").remedy("write one")),
        (_, Some(second)) => Err(second
            .origin
            .problem("a second document starts here")
            .remedy("give each config its own file")),
    }
}

/// Transpiles, checks and merges. The same input always gives the same JSON.
pub fn transpile(input: Input) -> Transpiled {
    let mut report = Report::default();
    let config = run(input, &mut LocalFiles::new(input.files_dir), &mut report);
    Transpiled {
        config: config.ok_or_else(|| Problems(report.errors.into_problems())),
        warnings: report.warnings.into_problems(),
    }
}

/// `None` once an error is reported. Both configs are read first, so that the errors of both are.
fn run(input: Input, files: &mut LocalFiles, report: &mut Report) -> Option<Value> {
    let detect = |document, report: &mut Report| Format::detect(document, input.transpiler, report);
    match input.transpiler {
        Transpiler::Butane => {
            let mut one = |document| butane::transpile(document, detect(document, report)?, files, report);
            match (one(input.config), input.additional.map(one)) {
                (config, None) => Some(config?.to_json()),
                (config, Some(additional)) => Some(config?.extended_by(additional?, report)?.to_json()),
            }
        }
        Transpiler::Clc => {
            let mut one =
                |document| detect(document, report).and_then(|_| clc::transpile(document, files, report));
            let (config, additional) = (one(input.config), input.additional.map(one));
            let mut config = config?;
            if let Some(additional) = additional {
                clc::append(&mut config, additional?);
            }
            Some(config)
        }
    }
}
