//! `explain`: the order that was inferred, and where each value came from.

use phasegate_manifest::{Problem, nearest};
use phasegate_report::explain::{self, Selection};
use phasegate_report::table;
use phasegate_spec::Setting;
use serde_json::{Value, json};

use super::Exit;
use crate::checkout::{Checkout, ClusterPlans, Decrypt};
use crate::cli::{Common, Format};
use crate::console;
use crate::error::Error;

const LONGEST_VALUE: usize = 50;
const NAMESAKES: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    cluster: String,
    /// One object, as Kind[.group]/[namespace/]name
    id: Option<String>,
}

pub async fn run(common: &Common, arguments: &Arguments) -> Result<Exit, Error> {
    let format = common.format(&[Format::Text, Format::Json, Format::Mermaid])?;
    let plans = Checkout::open(common, Decrypt::No).await?.plans_of(&arguments.cluster).await?;
    let selections = select(&plans, arguments.id.as_deref())?;
    let mut settings = plans.spec.settings();
    if arguments.id.is_some() {
        let components = selections
            .iter()
            .flat_map(|(plan, steps)| steps.iter().map(|at| &plan.steps[*at].object.component.name));
        let prefixes: Vec<_> =
            components.map(|name| format!("/components/{name}/")).chain(["/vars/".to_owned()]).collect();
        settings.retain(|setting| prefixes.iter().any(|prefix| setting.pointer.starts_with(prefix)));
    }
    match format {
        Format::Mermaid => console::print(&explain::mermaid(&selections))?,
        Format::Json => {
            let describe = |setting: &Setting| json!({"path": setting.pointer, "value": setting.value, "source": setting.location.to_string()});
            let values: Value = settings.iter().map(describe).collect();
            console::print_json(
                &json!({"cluster": plans.spec.name, "objects": explain::json(&selections), "values": values}),
            )?;
        }
        _ => {
            let rows: Vec<_> = [["VALUE", "IS", "SET BY"].map(str::to_owned).into()]
                .into_iter()
                .chain(settings.iter().map(row))
                .collect();
            console::print(&format!("{}\n{}", explain::text(&selections, console::paint()), table(&rows)))?;
        }
    }
    Ok(Exit::Done)
}

fn select<'a>(plans: &'a ClusterPlans, id: Option<&str>) -> Result<Vec<Selection<'a>>, Problem> {
    let both = [&*plans.provision, &*plans.cluster];
    let selections = both.map(|plan| {
        let is_wanted = |at: &usize| id.is_none_or(|id| plan.steps[*at].id().as_str() == id);
        (plan, plan.in_order().iter().copied().filter(is_wanted).collect::<Vec<_>>())
    });
    if let Some(id) = id.filter(|_| selections.iter().all(|(_, steps)| steps.is_empty())) {
        let ids = || both.iter().flat_map(|plan| plan.steps.iter()).map(|step| step.id());
        // People write `web` or `deploy/web`, as for kubectl.
        let namesakes = ids().filter(|known| Some(known.name()) == id.rsplit('/').next());
        let namesakes: Vec<_> = namesakes.take(NAMESAKES).map(|known| known.as_str()).collect();
        let meant = nearest(id, ids().map(|known| known.as_str())).map(str::to_owned);
        let meant = meant.or_else(|| (!namesakes.is_empty()).then(|| namesakes.join(" or ")));
        let remedy = meant
            .map_or("leave the id out to list them all".to_owned(), |meant| format!("did you mean {meant}?"));
        return Err(
            Problem::new(format!("the cluster {} has no object {id}", plans.spec.name)).remedy(remedy)
        );
    }
    Ok(selections.into())
}

fn row(Setting { pointer, value, location }: &Setting) -> Vec<String> {
    let value = value.to_string();
    let cut = value.char_indices().nth(LONGEST_VALUE).map(|(end, _)| format!("{}…", &value[..end]));
    let path = phasegate_manifest::pointer_segments(pointer).collect::<Vec<_>>().join(".");
    vec![path, cut.unwrap_or(value), location.to_string()]
}
