//! A real Gitea on SQLite.

mod repo;

use http::Method;
use serde_json::{Value, json};

pub use repo::GiteaRepo;

use crate::json::text;
use crate::runtime::block_on;
use crate::{Daemon, Port, Process, Reply, Scratch, http_get, locate, web};

const ADMIN: &str = "site-admin";

/// Gitea over plain HTTP on loopback. It stops on drop.
pub struct Gitea {
    _server: Daemon,
    port: Port,
    _directory: Scratch,
}

impl Gitea {
    /// Every account's, for a browser.
    pub const PASSWORD: &str = "rig-password-51c8";

    pub fn start() -> Self {
        let (directory, port) = (Scratch::new(), Port::reserve());
        let account = locate::account();
        let config = directory.write("custom/conf/app.ini", config(&account, &port));
        let gitea = || {
            Process::new("gitea")
                .env("USER", &account)
                .arg("--work-path")
                .arg(directory.path())
                .arg("--config")
                .arg(&config)
        };
        gitea().arg("migrate").run().expect_success();
        gitea()
            .args(["admin", "user", "create", "--admin", "--must-change-password=false"])
            .args(["--username", ADMIN, "--password", Self::PASSWORD, "--email", "admin@example.invalid"])
            .run()
            .expect_success();
        let server = gitea().arg("web").spawn().quiet();
        let health = format!("http://{port}/api/healthz");
        server.wait_until("Gitea is healthy", || http_get(&health).is_ok_and(|reply| reply.is_success()));
        Self { _server: server, port, _directory: directory }
    }

    /// The site's root, with no slash at the end.
    pub fn url(&self) -> String {
        format!("http://{}", self.port)
    }

    /// Makes an ordinary account with a token of every scope.
    pub fn create_user(&self, name: &str) -> GiteaUser {
        let client = web::client(None);
        let post_as = |user: &str, path: &str, body: Value| {
            let request =
                client.post(format!("{}/api/v1{path}", self.url())).basic_auth(user, Some(Self::PASSWORD));
            block_on(web::fetch(request.json(&body))).expect("Gitea answers").expect_success(path).json()
        };
        let email = format!("{name}@example.invalid");
        let account = json!({"username": name, "password": Self::PASSWORD, "email": email, "must_change_password": false});
        post_as(ADMIN, "/admin/users", account);
        let token =
            post_as(name, &format!("/users/{name}/tokens"), json!({"name": "rig", "scopes": ["all"]}));
        GiteaUser { name: name.to_owned(), token: text(&token["sha1"]).to_owned(), site: self.url(), client }
    }
}

#[derive(Clone, Debug)]
pub struct GiteaUser {
    pub name: String,
    /// Good for the API, and for git as a password.
    pub token: String,
    site: String,
    client: reqwest::Client,
}

impl GiteaUser {
    /// Makes an empty, public repository whose default branch is `main`.
    pub fn create_repo(&self, name: &str) -> GiteaRepo {
        self.call(Method::POST, "/user/repos", json!({"name": name, "default_branch": "main"}));
        GiteaRepo::new(self.clone(), name)
    }

    /// Any request below `/api/v1`. Every status code is returned to the caller.
    #[track_caller]
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Reply {
        let url = format!("{}/api/v1{path}", self.site);
        let mut request =
            self.client.request(method.parse().expect("an HTTP method"), url).bearer_auth(&self.token);
        if let Some(body) = body {
            request = request.json(body);
        }
        block_on(web::fetch(request)).expect("Gitea answers")
    }

    #[track_caller]
    fn call(&self, method: Method, path: &str, body: Value) -> Reply {
        let body = Some(&body).filter(|body| !body.is_null());
        self.request(method.as_str(), path, body).expect_success(&format!("{method} {path}"))
    }
}

/// Whatever would reach beyond loopback, or work in the background, is off.
fn config(account: &str, port: &Port) -> String {
    format!(
        "RUN_USER = {account}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {}
ROOT_URL = http://{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[oauth2]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[actions]
ENABLED = false
[mirror]
ENABLED = false
[log]
LEVEL = Warn
[log.console]
STDERR = true
",
        port.number()
    )
}
