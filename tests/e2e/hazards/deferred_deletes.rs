//! Deletes and restarts that do not happen at the end of their own commit.

use super::{annotated, reader, service};
use crate::support::{Site, actions, config_map};

#[test]
fn a_delete_that_is_put_off_or_brought_forward_keeps_its_guards() {
    let site = Site::new();
    a_service_stays_until_its_replacement_can_be_written(&site);
    a_restart_is_owed_through_a_suspension(&site);
    a_restart_lapses_with_a_change_that_was_never_written(&site);
    a_mass_removal_during_a_suspension_is_held_after_it(&site);
}

fn a_service_stays_until_its_replacement_can_be_written(site: &Site) {
    let pinned = |name: &str, port: u32| {
        service(name, &format!("type: NodePort, ports: [{{port: {port}, nodePort: 30053}}]"))
    };
    site.put("names", &pinned("old", 53)).apply();
    let invalid = site.put("names", &pinned("new", 99999)).try_apply().expect_code(2);
    assert!(site.plane.get("Service/default/old").is_some(), "{invalid}");
    assert!(invalid.stderr.contains("between 1 and 65535"), "{invalid}");

    let waiting = annotated(&pinned("new", 53), "phasegate.dev/depends-on: ConfigMap/default/broken");
    let gated = site.put("names", &(config_map("broken", "v: [1]") + &waiting)).try_apply().expect_code(2);
    assert!(site.plane.get("Service/default/old").is_some(), "{gated}");

    site.put("names", &(config_map("broken", "") + &waiting)).apply();
    assert_eq!(site.get("Service/default/new")["spec"]["ports"][0]["nodePort"], 30053);
}

fn start_a_reader(site: &Site) {
    site.spec("  web: {path: web, restartOnChange: true}")
        .repo
        .write("web/web.yaml", reader("web", "config"));
    site.put("config", &config_map("config", "v: one")).apply();
}

fn a_restart_is_owed_through_a_suspension(site: &Site) {
    start_a_reader(site);
    site.command(["suspend", "test", "--component", "web"]).run().expect_success();
    let applied = site.put("config", &config_map("config", "v: two")).apply();
    assert_eq!(actions(&applied), ["update ConfigMap/default/config"]);
    site.command(["resume", "test", "--component", "web"]).run().expect_success();
    assert_eq!(site.apply_as_predicted(), ["restart Deployment.apps/default/web"]);
}

fn a_restart_lapses_with_a_change_that_was_never_written(site: &Site) {
    start_a_reader(site);
    let stuck =
        annotated(&config_map("config", "v: two"), "phasegate.dev/depends-on: ConfigMap/default/invalid");
    site.put("config", &(config_map("invalid", "v: [1]") + &stuck)).try_apply().expect_code(2);
    assert_eq!(site.put("config", &config_map("config", "v: one")).apply_as_predicted(), [""; 0]);
}

fn a_mass_removal_during_a_suspension_is_held_after_it(site: &Site) {
    let many = |count: usize| (0..count).map(|at| config_map(&format!("many-{at}"), "")).collect::<String>();
    site.spec("  many: {path: many}").repo.write("many/all.yaml", many(12));
    site.apply();
    site.command(["suspend", "test", "--component", "many"]).run().expect_success();
    site.repo.write("many/all.yaml", many(1));
    site.apply();
    site.command(["resume", "test", "--component", "many"]).run().expect_success();
    let done = actions(&site.apply());
    assert!(done.len() == 11 && done.iter().all(|action| action.starts_with("held ")), "{done:?}");
}
