//! Empty `PHASEGATE_*` variables, which CI systems make of a secret or an input that is not set.

use std::env;
use std::ffi::OsString;

use crate::cli::{Cli, Command};
use crate::error::Error;

/// The variables that were empty, and are now unset.
pub struct Emptied(Vec<OsString>);

/// Call it before the command line is parsed, and before any thread is started.
#[allow(unsafe_code)]
pub fn unset_empty() -> Emptied {
    let empty = env::vars_os().filter(|(_, value)| value.is_empty()).map(|(name, _)| name);
    let ours: Vec<_> = empty.filter(|name| name.as_encoded_bytes().starts_with(b"PHASEGATE_")).collect();
    // SAFETY: the process has only this thread.
    ours.iter().for_each(|name| unsafe { env::remove_var(name) });
    Emptied(ours)
}

impl Emptied {
    /// Refuses a command that would do more without one of them, unless its flag is given.
    pub fn check(&self, cli: &Cli) -> Result<(), Error> {
        let (name, if_unset) = match &cli.command {
            Command::Apply(_) | Command::Run(_) | Command::Promote(_) | Command::Comment(_)
                if cli.common.trusted_keys.is_none() =>
            {
                ("PHASEGATE_TRUSTED_KEYS", "accept unsigned commits")
            }
            Command::Resume(resume) if resume.is_of_whole_cluster() => {
                ("PHASEGATE_COMPONENT", "resume the whole cluster")
            }
            _ => return Ok(()),
        };
        match self.0.iter().any(|emptied| emptied == name) {
            true => Err(Error::Other(format!("{name} is empty; give it a value, or unset it to {if_unset}"))),
            false => Ok(()),
        }
    }
}
