//! A component's `ignition`: a node's config, as a Cluster API bootstrap Secret.

mod inputs;
mod outline;
mod references;

use phasegate_ignition::secret;
use phasegate_manifest::{Document, Json, ObjectId, Problems};
use serde_json::json;

use self::inputs::Configs;
use self::outline::Outline;
pub(super) use self::references::link;
use super::build::Build;
use super::draft::Draft;
use crate::Connection;
use crate::cluster::bootstrap::Bootstrap;

const HASH_DIGITS: usize = 10;
/// What the API server accepts in one Secret.
const SECRET_BYTES: usize = 1 << 20;

pub(super) fn render(build: &Build, bootstrap: &Bootstrap) -> Result<Vec<Draft>, Problems> {
    let configs = Configs::read(build, bootstrap)?;
    let transpiled = configs.transpile(build, bootstrap);
    let outline = Outline::of(build, bootstrap, &transpiled)?;
    let config = match transpiled.config {
        // What stands in for the config has only to differ from one pass to the next.
        Err(_) if outline.is_opaque && !build.secrets.are_real() => {
            let problem =
                configs.config.origin.problem("the config is not checked: too much of it is encrypted");
            let warning =
                problem.remedy("set SOPS_AGE_KEY_FILE, or encrypt with --encrypted-regex '^inline$'");
            build.warn([warning]);
            json!([configs.config.value, configs.additional.map(|additional| additional.value)])
        }
        config => {
            build.warn(transpiled.warnings);
            config?
        }
    };

    let (job, origin) = (build.job, build.job.origin("/ignition"));
    let cluster = match &job.spec.connection {
        Connection::ClusterApi { name, .. } => name,
        _ => &job.spec.name,
    };
    let value = secret::new(&bootstrap.name, cluster, &config, &outline.summary);
    if value["data"].entries().map(|(_, encoded)| encoded.text().len() / 4 * 3).sum::<usize>() > SECRET_BYTES
    {
        let problem = origin.problem("the config does not fit in a Secret's 1 MiB");
        return Err(problem.remedy("have the node fetch large files by URL").into());
    }
    // As in a kustomization, patches know it by its name without the hash.
    let mut drafts = build.finish(Draft::all(vec![Document { value, origin }], build.namespace())?)?;
    for Draft { object, .. } in drafts.iter_mut().filter(|_| bootstrap.is_hashed) {
        let name = format!("{}-{}", object.id.name(), &outline.summary.digest()[..HASH_DIGITS]);
        object.id = ObjectId::new(object.id.group_kind(), object.id.namespace(), &name);
        object.edit(|body| body["metadata"]["name"] = name.into());
    }
    Ok(drafts)
}
