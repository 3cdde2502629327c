//! The report on a pull request that touches one cluster of a fleet, with a real Gitea.

use phasegate_rig::{Gitea, Requests};

use super::figures::Figures;
use super::members::{MANAGEMENT, Members};
use super::repository;
use crate::measure::program;
use crate::workload::Workload;

const PROPOSED: &str = "proposed-version";

/// No daemon may be running, since every request is put down to the report.
pub fn measure(members: &Members, workload: &Workload, figures: &mut Figures) {
    let gitea = Gitea::start();
    let user = gitea.create_user("bench");
    let (remote, touched) = (user.create_repo("fleet"), members.singled_out());
    remote.push(&workload.repo);
    workload.repo.branch("proposal");
    repository::change_one(workload, touched, PROPOSED);
    remote.push(&workload.repo);
    let number = remote.open_pull("proposal", "Change one cluster");

    let all = || members.names.iter().map(|name| members.requests(name)).collect::<Vec<Requests>>();
    let before = all();
    let sample = program(
        None,
        0,
        &[
            &"env",
            &format!("PHASEGATE_FORGE_TOKEN={}", user.token),
            &crate::phasegate(),
            &"comment",
            &"--forge=gitea",
            &format!("--pr={number}"),
            &format!("--repo={}", remote.url()),
            &"--kubeconfig",
            &members.kubeconfig.path(),
            &format!("--management-context={MANAGEMENT}"),
        ],
    );
    let counts = members.names.iter().zip(before.into_iter().zip(all()));
    let contacted: Vec<_> = counts.filter(|(_, (before, after))| before != after).map(|it| it.0).collect();
    assert_eq!(contacted, [touched], "only the cluster that it touches is to be contacted");
    let comments = remote.comments(number);
    assert!(comments.iter().any(|it| it["body"].to_string().contains(PROPOSED)), "no diff in {comments:?}");
    figures.add("Pull request to one cluster: clusters contacted", 0, [contacted.len() as f64]);
    figures.add("Pull request to one cluster: wall, s", 2, sample.wall_seconds);
    figures.add("Pull request to one cluster: peak, MB", 0, sample.peak_megabytes);
}
