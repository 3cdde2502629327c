use phasegate_forge::StatusState::{Failure, Pending, Success};
use phasegate_forge::{Error, Forge, Kind, Status, Written};
use serde_json::json;

use crate::fake::{Fake, Fault, KINDS, Pull, reply, sha};
use crate::plan;

/// What every forge must do with the statuses of `commit`, which has none yet.
pub async fn check_statuses(forge: &dyn Forge, commit: &str) {
    assert_eq!(forge.status(commit, "phasegate/plan").await.unwrap(), None);
    let linked = Status { url: Some("https://forge.example/1".into()), ..plan(Success, "3 changes") };
    let steps = [plan(Pending, "Planning"), plan(Failure, "Rejected"), plan(Success, "3 changes"), linked];
    for (step, status) in steps.iter().enumerate() {
        let expected = if step == 0 { Written::Created } else { Written::Updated };
        assert_eq!(forge.set_status(commit, status).await.unwrap(), expected);
        assert_eq!(forge.set_status(commit, status).await.unwrap(), Written::Unchanged);
        assert_eq!(forge.status(commit, "phasegate/plan").await.unwrap().as_ref(), Some(status));
    }
    for cluster in 0..101 {
        let apply = Status { context: format!("phasegate/apply/{cluster}"), ..plan(Success, "Live") };
        assert_eq!(forge.set_status(commit, &apply).await.unwrap(), Written::Created);
    }
    assert_eq!(forge.status(commit, "phasegate/plan").await.unwrap().as_ref(), steps.last());
    assert!(forge.status(commit, "phasegate/apply/100").await.unwrap().is_some());
}

#[tokio::test]
async fn a_status_is_written_only_when_it_differs_however_many_the_commit_has() {
    for kind in KINDS {
        let fake = Fake::start(kind).await;
        check_statuses(&*fake.forge(), &sha(1)).await;
        assert_eq!(fake.writes(), 4 + 101);
    }
}

#[tokio::test]
async fn a_long_description_is_cut_to_fit_and_still_counts_as_the_same() {
    for (kind, limit) in [(Kind::GitHub, 140), (Kind::GitLab, 255)] {
        let fake = Fake::start(kind).await;
        let url = Some(format!("https://forge.example/{}", "x".repeat(300)));
        let status = Status { url, ..plan(Failure, &format!("two\r\nlines 🚨 {}", "é".repeat(300))) };
        let forge = fake.forge();
        forge.set_status(&sha(1), &status).await.unwrap();
        assert_eq!(forge.set_status(&sha(1), &status).await.unwrap(), Written::Unchanged);
        let description = forge.status(&sha(1), &status.context).await.unwrap().unwrap().description;
        assert!(description.starts_with("two lines ") && description.ends_with("é…"), "{description}");
        assert_eq!(description.chars().count(), limit);
    }
}

#[tokio::test]
async fn gitlab_takes_pending_after_a_conflict_a_lost_answer_and_another_pending() {
    let fake = Fake::start(Kind::GitLab).await;
    let conflict = json!({ "message": "Another update to this commit status is in progress" });
    fake.fail("POST", Fault::Refuse(reply(409, &[], conflict)));
    fake.fail("POST", Fault::Garble(502));
    let forge = fake.forge();
    assert_eq!(forge.set_status(&sha(1), &plan(Pending, "Planning")).await.unwrap(), Written::Created);
    assert_eq!(forge.set_status(&sha(1), &plan(Pending, "Again")).await.unwrap(), Written::Unchanged);
    assert_eq!(fake.world().statuses.len(), 1);
}

#[tokio::test]
async fn a_refused_status_is_an_error_with_the_forges_reason() {
    let fake = Fake::start(Kind::GitLab).await;
    fake.fail("POST", Fault::Refuse(reply(400, &[], json!({ "message": { "name": ["is too long"] } }))));
    let error = fake.forge().set_status(&sha(1), &plan(Success, "")).await.unwrap_err();
    assert!(error.to_string().contains("is too long") && !error.is_transient(), "{error}");
    assert!(matches!(fake.forge().status("../x", "plan").await, Err(Error::Invalid(_))));
}

#[tokio::test]
async fn gitlab_is_given_a_ref_only_for_a_commit_that_is_on_none_of_its_branches() {
    let fake = Fake::start(Kind::GitLab).await;
    fake.world().pulls.push(Pull { source: Some(2), ..Pull::open(2) });
    for commit in [sha(1), sha(2)] {
        assert_eq!(fake.forge().set_status(&commit, &plan(Success, "")).await.unwrap(), Written::Created);
    }
    let refs: Vec<_> = fake.world().statuses.iter().map(|status| status["ref"].clone()).collect();
    assert_eq!(refs, [json!(null), json!(sha(2))]);
}

#[tokio::test]
async fn a_gitlab_project_that_was_renamed_still_gets_its_status_and_its_one_comment() {
    let fake = Fake::start(Kind::GitLab).await;
    fake.world().is_moved = true;
    let forge = fake.forge();
    assert_eq!(forge.set_status(&sha(1), &plan(Success, "")).await.unwrap(), Written::Created);
    assert_eq!(forge.put_comment(1, "mark", "mark one").await.unwrap(), Written::Created);
    assert_eq!(forge.put_comment(1, "mark", "mark two").await.unwrap(), Written::Updated);
    assert_eq!((fake.comments(), fake.world().notes[0].body.as_str()), (1, "mark two"));
}
