use std::path::Path;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::*;

/// Takes one token at a time, and serves one Secret that holds it. A real server would keep a watch open for an hour.
async fn answer(stream: TcpStream, mut accepted: watch::Receiver<&'static str>) -> std::io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await? > 2 {}
    let token = *accepted.borrow_and_update();
    let reply = |status: &str| format!("HTTP/1.1 {status}\r\nConnection: close\r\n\r\n");
    if !head.contains(&format!("Bearer {token}")) {
        return stream.write_all(reply("401 Unauthorized").as_bytes()).await;
    }
    stream.write_all(reply("200 OK").as_bytes()).await?;
    if head.contains("watch=true") {
        return accepted.changed().await.map_err(std::io::Error::other);
    }
    let secret = json!({"metadata": {"namespace": "n", "name": "s"}, "data": {"k": token}});
    stream.write_all(json!({"items": [secret]}).to_string().as_bytes()).await
}

fn write_kubeconfig(path: &Path, server: &str, token: &str) {
    let kubeconfig = json!({
        "clusters": [{"name": "m", "cluster": {"server": server, "insecure-skip-tls-verify": true}}],
        "users": [{"name": "m", "user": {"token": token}}],
        "contexts": [{"name": "m", "context": {"cluster": "m", "user": "m"}}],
    });
    std::fs::write(path, kubeconfig.to_string()).unwrap();
}

#[tokio::test]
async fn a_lookout_takes_up_the_management_clusters_new_credentials() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let server = format!("http://{}", listener.local_addr().unwrap());
    let (accept, accepted) = watch::channel("old");
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(answer(stream, accepted.clone()));
        }
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    write_kubeconfig(file.path(), &server, "old");
    let connector = Connector::new(vec![file.path().to_owned()], Some("m".into()), Duration::from_secs(20));
    let lookup = Lookup { namespace: "n".into(), cluster: None, secret: Some(("s".into(), "k".into())) };
    let mut lookout = Lookout::start(connector, lookup);
    assert_eq!(lookout.sighting().await.unwrap().kubeconfig.unwrap().1, "old");

    write_kubeconfig(file.path(), &server, "new");
    accept.send_replace("new");
    let is_new = |now: &Sighting| now.kubeconfig.as_ref().is_some_and(|(_, content)| content == "new");
    let seen = tokio::time::timeout(CHECK_CLIENT_EVERY + 3 * RETRY_EVERY, lookout.until(is_new)).await;
    assert!(seen.is_ok(), "it still uses the credentials that the server refuses");
}
