//! README.md and docs/: their commands parse, their examples are accepted, and their links lead somewhere.

use std::path::{Path, PathBuf};

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_manifest::{Files, Json, MemoryTree, Problems};
use phasegate_policy::Policies;
use phasegate_rig::repository_root;
use phasegate_spec::{Repository, Waves};

use super::command_lines::{calls, refusal};
use super::{commands, read};

struct Page {
    path: PathBuf,
    /// All that is outside fenced blocks.
    prose: String,
    /// Each fenced block's language and text.
    blocks: Vec<(String, String)>,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let (mut prose, mut blocks, mut indent) = (String::new(), Vec::<(String, String)>::new(), None);
        for line in read(&path).split_inclusive('\n') {
            match (line.trim().strip_prefix("```"), indent) {
                (Some(language), None) => {
                    blocks.push((language.to_owned(), String::new()));
                    indent = line.find('`');
                }
                (Some(_), Some(_)) => indent = None,
                (None, Some(indent)) => blocks.last_mut().unwrap().1 += line.get(indent..).unwrap_or("\n"),
                (None, None) => prose += line,
            }
        }
        Self { path, prose, blocks }
    }

    /// As GitHub makes them from headings.
    fn anchors(&self) -> Vec<String> {
        let headings = self.prose.lines().filter(|line| line.starts_with('#'));
        let anchor = |heading: &str| {
            let text = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            text.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
        };
        headings.map(anchor).collect()
    }
}

/// `check` gives a verdict on each thing that it finds on a page: a fault, or `None`.
fn check_pages(at_least: usize, check: impl Fn(&Page) -> Vec<Option<String>>) {
    let docs = std::fs::read_dir(repository_root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let (mut checked, mut faults) = (0, String::new());
    for page in paths.chain([repository_root().join("README.md")]).map(Page::read) {
        let verdicts = check(&page);
        checked += verdicts.len();
        faults.extend(verdicts.iter().flatten().map(|fault| format!("{}: {fault}\n", page.path.display())));
    }
    assert!(faults.is_empty(), "{faults}");
    assert!(checked >= at_least, "only {checked} were found to check");
}

#[test]
fn every_command_line_in_the_manual_parses() {
    check_pages(20, |page| {
        let scripts = page.blocks.iter().map(|(language, text)| match language.as_str() {
            "sh" | "bash" => text.clone(),
            _ => text.split_inclusive('\n').filter_map(|line| line.strip_prefix("$ ")).collect(),
        });
        let whole = scripts.flat_map(|script| calls(&script)).map(|call| refusal(&call));
        // A sentence may name a command without its arguments, or with a PLACEHOLDER for one.
        let is_placeholder = |word: &&String| word.chars().all(|c| c.is_ascii_uppercase() || c == '…');
        let spans = page.prose.split('`').skip(1).step_by(2).map(|span| span.replace('\n', " "));
        let mentioned = spans.flat_map(|span| calls(&span)).map(|call| {
            let is_excused = |why: &String| {
                let first = why.lines().next().unwrap_or_default();
                first.contains("required arguments")
                    || call.iter().filter(is_placeholder).any(|word| first.contains(&format!("'{word}'")))
            };
            refusal(&call).filter(|why| !is_excused(why))
        });
        whole.chain(mentioned).collect()
    });
}

#[test]
fn the_page_on_commands_lists_them_all() {
    let page = read(repository_root().join("docs/commands.md"));
    for command in commands() {
        let is_listed = [' ', '`'].iter().any(|end| page.contains(&format!("`{command}{end}")));
        assert!(is_listed, "docs/commands.md lacks `{command}`");
    }
}

#[test]
fn every_yaml_example_in_the_manual_is_accepted() {
    for typo in ["component: {}", "waves: [{name: a}]", "components: {a: {path: a, target: b}}", "a: ["] {
        assert!(accept(typo).is_err(), "{typo}");
    }
    check_pages(15, |page| {
        let examples = page.blocks.iter().filter(|(language, _)| language == "yaml");
        examples
            .map(|(_, text)| accept(text).err().map(|problems| format!("{problems}, in:\n{text}")))
            .collect()
    });
}

/// An example is a cluster or a layer unless its fields say otherwise.
fn accept(text: &str) -> Result<(), Problems> {
    let files = |files: &[(&str, &str)]| Files::new(MemoryTree::from_iter(files.iter().copied()));
    let policy = |text: &str| Policies::load(&files(&[("policies/example.yaml", text)])).map(drop);
    let first = yaml::parse("example", text, Dialect::Spec)?.documents.remove(0).value;
    let has = |field: &&str| first.get(field).is_some();
    match (first["apiVersion"].text(), first["kind"].text()) {
        (_, "ValidatingAdmissionPolicy" | "ValidatingAdmissionPolicyBinding") => policy(text),
        _ if has(&"matchConstraints") => policy(&format!(
            "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingAdmissionPolicy\nmetadata: {{name: a}}\nspec: {first}"
        )),
        _ if has(&"waves") => Waves::read(&files(&[("fleet.yaml", text)])).map(drop),
        // A node's config, a kustomization or a manifest.
        _ if ["variant", "resources", "metadata"].iter().any(has) => Ok(()),
        _ if text.starts_with("# layers/") => {
            let repository =
                Repository::load(files(&[("clusters/a.yaml", "{}"), ("layers/example.yaml", text)]))?;
            Problems(repository.layer_problems()).or(())
        }
        _ => {
            let layers =
                first["layers"].items().iter().map(|name| (format!("layers/{}.yaml", name.text()), "{}"));
            let tree = MemoryTree::from_iter(layers.chain([("clusters/example.yaml".to_owned(), text)]));
            let repository = Repository::load(Files::new(tree))?;
            let mut problems = repository.cluster(&repository.cluster_names()[0]).err().unwrap_or_default();
            // The layers that are not shown would define these.
            let is_elsewhere = |message: &str| {
                ["no component", "has no source", "not defined"].iter().any(|words| message.contains(words))
            };
            problems.0.retain(|problem| !(has(&"layers") && is_elsewhere(&problem.message)));
            problems.or(())
        }
    }
}

#[test]
fn every_relative_link_in_the_manual_leads_somewhere() {
    check_pages(50, |page| {
        let outside_code: String = page.prose.split('`').step_by(2).collect();
        let targets = outside_code.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        let verdict =
            |target| (!leads_somewhere(&page.path, target)).then(|| format!("nothing is at {target}"));
        targets.filter(|target| !target.contains("://")).map(verdict).collect()
    });
}

fn leads_somewhere(from: &Path, target: &str) -> bool {
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    let path = if file.is_empty() { from.to_owned() } else { from.with_file_name(file) };
    path.exists() && (anchor.is_empty() || Page::read(path).anchors().iter().any(|known| known == anchor))
}
