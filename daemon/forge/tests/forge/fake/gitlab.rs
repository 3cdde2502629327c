use axum::response::Response;
use serde_json::{Value, json};

use super::{Call, Note, Pull, TOKEN, US, World, reply, sha};

const NAME: &str = "acme%2Finfra%2Ffleet";

fn refuse(status: u16, message: impl Into<Value>) -> Response {
    reply(status, &[], json!({ "message": message.into() }))
}

pub fn answer(world: &mut World, call: &Call) -> Response {
    if call.token() != TOKEN {
        return refuse(401, "401 Unauthorized");
    }
    match call.path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["api", "v4", "user"] => call.tagged(json!({ "id": US })),
        ["api", "v4", "projects", NAME, ..] if world.is_moved && call.method == "GET" => {
            reply(301, &[("location", &call.path.replace(NAME, "1"))], Value::Null)
        }
        ["api", "v4", "projects", NAME, ..] if world.is_moved => {
            refuse(405, "Non GET methods are not allowed for moved projects")
        }
        ["api", "v4", "projects", NAME | "1", ref rest @ ..] => in_project(world, call, rest),
        _ => refuse(404, "404 Project Not Found"),
    }
}

fn in_project(world: &mut World, call: &Call, path: &[&str]) -> Response {
    let page = |mut items: Vec<Value>| {
        if call.query("sort") != Some("asc") {
            items.reverse();
        }
        call.page(&world.link_root, 20, items)
    };
    // GitLab tidies a note as it looks for commands in it.
    let body = call.field("body").trim_end().replace('\r', "");
    match (call.method.as_str(), path) {
        ("GET", []) => call.tagged(json!({ "id": 1 })),
        ("GET", ["merge_requests"]) => {
            let mut pulls = world.pulls.clone();
            pulls.retain(|pull| call.query("state").is_none_or(|wanted| wanted == state(pull)));
            pulls.retain(|pull| call.query("target_branch").is_none_or(|base| base == pull.base));
            let by_update = call.query("order_by") == Some("updated_at");
            pulls.sort_by_key(|pull| (by_update.then_some(pull.updated), pull.number));
            page(pulls.iter().map(request_json).collect())
        }
        ("GET", ["merge_requests", iid]) => match world.pulls.iter().find(|p| p.number.to_string() == *iid) {
            Some(pull) => call.tagged(request_json(pull)),
            None => refuse(404, "404 Not found"),
        },
        ("GET", ["merge_requests", "1", "notes"]) => {
            page((0..world.notes.len()).map(|id| note_json(world, id)).collect())
        }
        (_, ["merge_requests", ..]) if body.chars().count() > 1_000_000 => {
            refuse(400, json!({ "note": ["is too long (maximum is 1000000 characters)"] }))
        }
        ("POST", ["merge_requests", "1", "notes"]) => {
            world.notes.push(Note { author: US, body });
            reply(201, &[], note_json(world, world.notes.len() - 1))
        }
        ("PUT", ["merge_requests", "1", "notes", id]) => {
            let id: usize = id.parse().unwrap();
            world.notes[id].body = body;
            reply(200, &[], note_json(world, id))
        }
        ("GET", ["repository", "commits", sha, "statuses"]) => {
            let named = |status: &&Value| call.query("name").is_none_or(|name| status["name"] == name);
            let statuses = world.statuses.iter().filter(|status| status["sha"] == *sha).filter(named);
            call.page(&world.link_root, 20, statuses.cloned().collect())
        }
        ("POST", ["statuses", sha]) => add_status(world, call, sha),
        _ => reply(404, &[], json!({ "error": "404 Not Found" })),
    }
}

fn add_status(world: &mut World, call: &Call, sha: &str) -> Response {
    let (state, name) = (call.field("state"), call.field("name"));
    if !["pending", "running", "success", "failed", "canceled", "skipped"].contains(&state) {
        return reply(400, &[], json!({ "error": "state does not have a valid value" }));
    }
    if let Some(field) = ["description", "target_url"].iter().find(|f| call.field(f).chars().count() > 255) {
        return refuse(400, json!({ *field: ["is too long (maximum is 255 characters)"] }));
    }
    let is_forks = world.pulls.iter().any(|pull| super::sha(pull.number) == sha && pull.source != Some(1));
    let has_pipeline = world.statuses.iter().any(|status| status["sha"] == sha);
    if is_forks && !has_pipeline && call.field("ref").is_empty() {
        return refuse(404, "404 References for commit Not Found");
    }
    let latest = world.statuses.iter().rfind(|status| status["sha"] == sha && status["name"] == name);
    if state == "pending" && latest.is_some_and(|status| status["status"] == "pending") {
        return refuse(400, "Cannot transition status via :enqueue from :pending");
    }
    let status = json!({
        "id": world.statuses.len(), "sha": sha, "status": state, "name": name, "ref": call.body["ref"],
        "description": call.body["description"], "target_url": call.body["target_url"],
    });
    world.statuses.push(status.clone());
    reply(201, &[], status)
}

fn state(pull: &Pull) -> &'static str {
    match (pull.merged, pull.closed) {
        (true, _) => "merged",
        (_, true) => "closed",
        _ => "opened",
    }
}

fn request_json(pull: &Pull) -> Value {
    json!({
        "id": 9000 + pull.number,
        "iid": pull.number,
        "state": state(pull),
        "draft": pull.draft,
        "web_url": format!("https://forge.example/{}", pull.number),
        "sha": sha(pull.number),
        "target_branch": pull.base,
        "source_project_id": pull.source,
        "target_project_id": 1,
        "updated_at": pull.time().replace('Z', ".000Z"),
        "merged_at": pull.merged.then(|| pull.time()),
        "merge_commit_sha": pull.merge_commit,
        "squash_commit_sha": pull.squash_commit,
    })
}

fn note_json(world: &World, id: usize) -> Value {
    json!({ "id": id, "body": world.notes[id].body, "author": { "id": world.notes[id].author }, "system": false })
}
