//! `validate`: every error in the repository, offline.

use std::collections::BTreeMap;

use phasegate_manifest::{Problem, Problems, in_parallel};
use phasegate_plan::Violation;
use phasegate_spec::{Render, Waves, check_provision};
use serde_json::{Value, json};

use super::Exit;
use crate::checkout::{Checkout, Decrypt};
use crate::cli::{Common, Format};
use crate::console;
use crate::error::{Error, blocking};

/// Each problem once, with the clusters that have it: a mistake in a layer is in all of them.
#[derive(Default)]
struct Findings(BTreeMap<Problem, Vec<String>>);

#[derive(Default)]
struct Validation {
    errors: Findings,
    warnings: Findings,
    /// They are among the errors and warnings too.
    violations: BTreeMap<Violation, Vec<String>>,
    clusters: usize,
    objects: usize,
}

/// On one cluster that could be planned.
struct Verdict {
    objects: usize,
    violations: Vec<Violation>,
    warnings: Vec<Problem>,
}

pub async fn run(common: &Common) -> Result<Exit, Error> {
    let format = common.format(&[Format::Text, Format::Json])?;
    let checkout = Checkout::open(common, Decrypt::Yes).await?;
    let Validation { errors, warnings, violations, clusters, objects } =
        blocking(move || Ok(validate(&checkout))).await?;
    warnings.lines().for_each(|line| console::warning(&line));
    errors.lines().for_each(|line| console::error(&line));
    if format == Format::Json {
        let describe = |(violation, clusters): (_, &Vec<String>)| {
            let mut described = phasegate_report::violation_json(violation);
            described["clusters"] = json!(clusters);
            described
        };
        let policies: Value = violations.iter().map(describe).collect();
        console::print_json(
            &json!({"clusters": clusters, "objects": objects, "errors": errors.json(), "warnings": warnings.json(), "policies": policies}),
        )?;
    } else if errors.0.is_empty() {
        let plural = |count: usize| if count == 1 { "" } else { "s" };
        console::print(&format!(
            "valid: {clusters} cluster{}, {objects} object{}\n",
            plural(clusters),
            plural(objects)
        ))?;
    }
    Ok(if errors.0.is_empty() { Exit::Done } else { Exit::Failed })
}

fn validate(checkout: &Checkout) -> Validation {
    let mut validation = Validation::default();
    let mut provisions = Vec::new();
    validation.errors.add(None, checkout.repository.layer_problems());
    validation.errors.add(None, checkout.policies.as_ref().err().cloned().unwrap_or_default().0);
    validation.errors.add(None, Waves::read(checkout.repository.files()).err().unwrap_or_default().0);
    let names = checkout.repository.cluster_names();
    for (name, (provision, verdict)) in names.iter().zip(in_parallel(&names, |name| check(checkout, name))) {
        provisions.push((name, provision));
        validation.add(name, verdict);
    }
    let shared = check_provision(provisions.iter().map(|(name, render)| (name.as_str(), render)));
    validation.errors.add(None, shared.err().unwrap_or_default().0);
    validation
}

/// What the cluster provisions, even if it cannot be planned, and the verdict.
fn check(checkout: &Checkout, name: &str) -> (Render, Result<Verdict, Problems>) {
    let mut provision = Render::default();
    let plans = checkout.render(name).and_then(|(spec, render)| {
        provision.provision = render.provision.clone();
        checkout.plan(spec, render)
    });
    let verdict = plans.map(|plans| Verdict {
        objects: plans.provision.steps.len() + plans.cluster.steps.len(),
        violations: plans.offline_violations(),
        warnings: plans.warnings,
    });
    (provision, verdict)
}

impl Validation {
    fn add(&mut self, name: &str, verdict: Result<Verdict, Problems>) {
        self.clusters += 1;
        let Verdict { objects, violations, warnings } = match verdict {
            Ok(verdict) => verdict,
            Err(Problems(problems)) => return self.errors.add(Some(name), problems),
        };
        self.objects += objects;
        for violation in violations {
            let findings = if violation.denies() { &mut self.errors } else { &mut self.warnings };
            let problem =
                Problem { location: violation.location.clone(), ..Problem::new(violation.describe()) };
            findings.add(Some(name), vec![problem]);
            self.violations.entry(violation).or_default().push(name.to_owned());
        }
        self.warnings.add(Some(name), warnings);
    }
}

impl Findings {
    fn add(&mut self, cluster: Option<&str>, problems: Vec<Problem>) {
        for problem in problems {
            let clusters = self.0.entry(problem).or_default();
            clusters.extend(cluster.map(str::to_owned));
            clusters.dedup();
        }
    }

    fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(problem, clusters)| match clusters.as_slice() {
            [] => problem.to_string(),
            [first, _, _, _, ..] => format!("{problem} (in {first} and {} more)", clusters.len() - 1),
            few => format!("{problem} (in {})", few.join(", ")),
        })
    }

    fn json(&self) -> Value {
        let describe = |(Problem { location, message, remedy }, clusters): (&Problem, &Vec<String>)| {
            let (file, line) =
                (location.as_ref().map(|at| &*at.file), location.as_ref().and_then(|at| at.line));
            json!({"file": file, "line": line, "message": message, "remedy": remedy, "clusters": clusters})
        };
        self.0.iter().map(describe).collect()
    }
}
