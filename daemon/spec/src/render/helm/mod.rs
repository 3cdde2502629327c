//! A Helm chart as a component's source.

mod hooks;
mod output;

use phasegate_manifest::vendor::Upstream;
use phasegate_manifest::yaml::Dialect;
use phasegate_manifest::{ChartRequest, FileError, Json, Problem, Problems, RepoPath};
use serde_json::{Value, json};

pub(super) use self::hooks::{Hook, order_hooks};
use super::build::{Build, blame};
use super::difference;
use super::draft::Draft;
use crate::merge::merge_helm_values;

pub(super) fn render(build: &Build) -> Result<Vec<Draft>, Problems> {
    let job = build.job;
    let helm = &job.fields()["helm"];
    let mut api_versions = job.api_versions.clone();
    api_versions.extend(helm["apiVersions"].items().iter().map(|version| version.text().to_owned()));
    let request = ChartRequest {
        chart: blame(chart(build, helm), || job.origin("/helm/chart"))?,
        release: helm["release"].as_str().unwrap_or(&job.component.planned.name).to_owned(),
        namespace: build.namespace().unwrap_or("default").to_owned(),
        values: values(build, helm)?,
        kubernetes_version: job.spec.merged["kubernetes"]["version"].as_str().map(str::to_owned),
        api_versions,
    };
    let renderer =
        job.inputs.charts.as_ref().ok_or_else(|| Problem::new("charts cannot be rendered here"))?;
    let rendered = renderer.render(&job.library.files, &request)?;

    let mut first = output::documents(&request.chart, &rendered.first)?;
    if rendered.first == rendered.second {
        return build.finish(hooks::drafts(first, build.namespace())?);
    }
    let mut second = output::documents(&request.chart, &rendered.second)?;
    output::pair(&mut first, &mut second)?;
    // Compared after the patches, which may move or fix a made-up field.
    let mut drafts = build.finish(hooks::drafts(first, build.namespace())?)?;
    let twins = build.finish(hooks::drafts(second, build.namespace())?)?;
    for (draft, twin) in drafts.iter_mut().zip(twins) {
        draft.object.generated = difference::between(&draft.object, &twin.object);
    }
    Ok(drafts)
}

/// The remote chart that a component's `helm` names, if it is remote.
pub(crate) fn upstream(helm: &Value) -> Option<Upstream> {
    let (repo, chart) = (helm["repo"].text(), helm["chart"].text());
    (!repo.is_empty() || chart.contains("://")).then(|| Upstream::chart(repo, chart, helm["version"].text()))
}

fn chart(build: &Build, helm: &Value) -> Result<RepoPath, Problem> {
    let library = build.job.library;
    if helm["chart"].text().is_empty() {
        let remedy = "give the chart's directory, or its name with `repo` and `version`";
        return Err(Problem::new("`helm` has no `chart`").remedy(remedy));
    }
    if let Some(upstream) = upstream(helm) {
        return library.vendored.locate(&upstream);
    }
    if !helm["version"].is_null() {
        let problem = build.job.origin("/helm/version").problem("`version` is set, but no `repo`");
        return Err(problem.remedy("add `repo`, or remove `version` for a chart in this repository"));
    }
    let path = RepoPath::new(helm["chart"].text())?;
    library.files.kind(&path)?.map(|_| path.clone()).ok_or_else(|| FileError::Missing(path).into())
}

/// `valuesFiles` in order, then `values`.
fn values(build: &Build, helm: &Value) -> Result<Value, Problems> {
    let mut values = json!({});
    for (index, path) in helm["valuesFiles"].items().iter().enumerate() {
        let origin = || build.job.origin(&format!("/helm/valuesFiles/{index}"));
        let path = blame(RepoPath::new(path.text()).map_err(Problem::from), origin)?;
        for document in blame(build.documents(&path, Dialect::Kubectl), origin)? {
            if !document.value.is_object() {
                return Err(document.origin.problem("values must be a map").into());
            }
            merge_helm_values(&mut values, &document.value);
        }
    }
    if helm["values"].is_object() {
        merge_helm_values(&mut values, &helm["values"]);
    }
    Ok(values)
}
