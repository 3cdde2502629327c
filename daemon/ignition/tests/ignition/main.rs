//! The transpilers through their public interface.

#![allow(
    clippy::disallowed_macros,
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "only the crate is pure"
)]

mod butane;
mod clc;
mod corpus;
mod local_files;
mod merging;
mod robustness;
mod summary;
mod validator;

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use phasegate_ignition::{FilesDir, Input, Transpiled, Transpiler, parse, transpile};
use phasegate_manifest::Problem;
use serde_json::Value;

fn run(
    transpiler: Transpiler,
    config: &str,
    additional: Option<&str>,
    files_dir: Option<FilesDir>,
) -> Transpiled {
    let config = parse("node.yaml", config).unwrap();
    let additional = additional.map(|text| parse("more.yaml", text).unwrap());
    transpile(Input { transpiler, config: &config, additional: additional.as_ref(), files_dir })
}

/// The body starts on line 3.
fn fcos_text(minor: u8, body: &str) -> String {
    format!("variant: fcos\nversion: 1.{minor}.0\n{body}")
}

fn fcos(minor: u8, body: &str) -> Transpiled {
    run(Transpiler::Butane, &fcos_text(minor, body), None, None)
}

#[track_caller]
fn clean(transpiled: Transpiled) -> Value {
    assert_eq!(transpiled.warnings, []);
    transpiled.config.unwrap()
}

#[track_caller]
fn assert_one(problems: &[Problem], expected: &str) {
    assert!(matches!(problems, [only] if only.to_string().contains(expected)), "{expected} in {problems:#?}");
}

#[track_caller]
fn assert_error(transpiled: Transpiled, expected: &str) {
    assert_one(&transpiled.config.expect_err(expected).0, expected);
}

#[track_caller]
fn assert_warning(transpiled: Transpiled, expected: &str) -> Value {
    assert_one(&transpiled.warnings, expected);
    transpiled.config.unwrap()
}

/// The bytes of a resource whose source is a data URL.
fn contents(resource: &Value) -> Vec<u8> {
    let (header, data) = resource["source"].as_str().unwrap().split_once(',').unwrap();
    if header == "data:" {
        return percent_encoding::percent_decode_str(data).collect();
    }
    let bytes = BASE64_STANDARD.decode(data).unwrap();
    if resource["compression"] != "gzip" {
        return bytes;
    }
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(&bytes[..]).read_to_end(&mut plain).unwrap();
    plain
}

/// Written past the test harness's capture, so that it shows although the test passes.
fn skip(reason: &str) {
    std::io::Write::write_all(&mut std::io::stderr(), format!("SKIPPED: {reason}\n").as_bytes()).unwrap();
}
