//! `suspend` and `resume`.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use clap::builder::BoolishValueParser;
use jiff::Timestamp;
use phasegate_cluster::{ClusterError, Control, Identity, Suspension};
use phasegate_manifest::{Problem, nearest};
use phasegate_report::short_revision;
use phasegate_spec::ClusterSpec;

use super::Exit;
use crate::access::Access;
use crate::checkout::{Checkout, Decrypt};
use crate::cli::{Common, duration};
use crate::console;
use crate::error::Error;

#[derive(clap::Args)]
struct Target {
    cluster: String,
    /// Only this component
    #[arg(long, env = "PHASEGATE_COMPONENT", value_name = "NAME")]
    component: Option<String>,
}

#[derive(clap::Args)]
pub struct Suspend {
    #[command(flatten)]
    target: Target,
    /// Shown by `status`
    #[arg(long, env = "PHASEGATE_REASON")]
    reason: Option<String>,
    /// Resume by itself after this long
    #[arg(long = "for", env = "PHASEGATE_FOR", value_name = "DURATION", value_parser = duration)]
    period: Option<Duration>,
}

#[derive(clap::Args)]
pub struct Resume {
    #[command(flatten)]
    target: Target,
    /// End the suspensions, and stay at the revision that `promote` pinned
    #[arg(long, env = "PHASEGATE_KEEP_PIN", value_parser = BoolishValueParser::new())]
    keep_pin: bool,
}

impl Resume {
    pub fn is_of_whole_cluster(&self) -> bool {
        self.target.component.is_none()
    }
}

pub async fn suspend(common: &Common, Suspend { target, reason, period }: &Suspend) -> Result<Exit, Error> {
    let spec = Checkout::open(common, Decrypt::No).await?.repository.cluster(&target.cluster)?;
    if let Some(unknown) =
        target.component.as_deref().filter(|name| !spec.component_names().any(|known| known == *name))
    {
        let remedy = nearest(unknown, spec.component_names())
            .map_or("check its spec".to_owned(), |meant| format!("did you mean `{meant}`?"));
        return Err(Problem::new(format!("the cluster {} has no component `{unknown}`", spec.name))
            .remedy(remedy)
            .into());
    }
    let since = Timestamp::now();
    let suspension = Suspension {
        reason: reason.clone(),
        since,
        until: period.and_then(|period| since.checked_add(period).ok()),
    };
    let control = edit_control(common, &spec, |control| match &target.component {
        Some(name) => drop(control.components.insert(name.clone(), suspension.clone())),
        None => control.suspension = Some(suspension.clone()),
    })
    .await?;
    let until = suspension.until.map(|until| format!(" until {until:.0}")).unwrap_or_default();
    console::print(&format!("suspended {}{until}\n", target.describe()))?;
    if let Some(pin) = control.pin.filter(|_| target.component.is_none()) {
        let (name, pin) = (&spec.name, short_revision(&pin));
        console::note(&format!("{name} is pinned to {pin}; to stay there, resume it with --keep-pin"));
    }
    Ok(Exit::Done)
}

/// For a whole cluster, it also ends its components' suspensions and its pin.
pub async fn resume(common: &Common, Resume { target, keep_pin }: &Resume) -> Result<Exit, Error> {
    let spec = Checkout::open(common, Decrypt::No).await?.repository.cluster(&target.cluster)?;
    let (ended, unpinned) = (Cell::new(false), RefCell::new(None));
    edit_control(common, &spec, |control| {
        let before = control.clone();
        match &target.component {
            Some(name) => drop(control.components.remove(name)),
            None => {
                *control = Control { pin: control.pin.take().filter(|_| *keep_pin), ..Control::default() }
            }
        }
        ended.set(ended.get() || *control != before);
        if control.pin != before.pin {
            unpinned.replace(before.pin);
        }
    })
    .await?;
    let what = target.describe();
    console::print(&match unpinned.take() {
        Some(pin) => format!("resumed {what}, which is no longer pinned to {}\n", short_revision(&pin)),
        None if ended.get() => format!("resumed {what}\n"),
        None => format!("{what} was not suspended\n"),
    })?;
    Ok(Exit::Done)
}

/// Edits it in the cluster, and in the management cluster if anything there provisions this one.
pub(super) async fn edit_control(
    common: &Common,
    spec: &ClusterSpec,
    edit: impl Fn(&mut Control),
) -> Result<Control, ClusterError> {
    let mut edited = Control::default();
    let access = Access::new(common, "suspend");
    for scope in access.reachable_scopes(spec) {
        let session = access.open(Identity { cluster: spec.name.clone(), scope }, &spec.connection).await?;
        edited = session.edit_control(&edit).await?;
    }
    Ok(edited)
}

impl Target {
    fn describe(&self) -> String {
        self.component
            .as_ref()
            .map_or(self.cluster.clone(), |name| format!("the component {name} of {}", self.cluster))
    }
}
