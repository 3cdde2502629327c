//! A GitHub App: a signed JWT buys a token for the App's installation on the repository.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use jiff::Timestamp;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use crate::location::join;
use crate::message::{Effect, Request};
use crate::transport::Transport;
use crate::{Error, Location};

/// Long enough for a slow fetch to finish with the token it began with.
const RENEW_AHEAD: Duration = Duration::from_secs(10 * 60);

pub(crate) struct App {
    id: String,
    key: RsaKeyPair,
    location: Location,
    /// The App's own, so that a git fetch never queues behind comments or their rate limit.
    transport: Transport,
    current: Mutex<Option<Token>>,
}

#[derive(Deserialize)]
struct Token {
    #[serde(deserialize_with = "secret")]
    token: SecretString,
    expires_at: Timestamp,
}

fn secret<'de, D: serde::Deserializer<'de>>(text: D) -> Result<SecretString, D::Error> {
    String::deserialize(text).map(SecretString::from)
}

impl App {
    pub(crate) fn new(
        id: &str,
        pem: &SecretString,
        location: Location,
        transport: Transport,
    ) -> Result<Self, Error> {
        let id = id.trim().to_owned();
        if id.is_empty() {
            return Err(Error::Invalid("--github-app-id is empty".into()));
        }
        let pem = pem.expose_secret().trim_start_matches('\u{feff}');
        let pem = pem.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        let key = match PrivateKeyDer::from_pem_slice(pem.as_bytes()) {
            Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
            Ok(PrivateKeyDer::Pkcs8(key)) => RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok(),
            _ => None,
        };
        let key = key.ok_or_else(|| {
            Error::Invalid(
                "--github-app-key-file holds no unencrypted RSA private key: \
                 give the .pem file from the App's settings page"
                    .into(),
            )
        })?;
        Ok(Self { id, key, location, transport, current: Mutex::default() })
    }

    pub(crate) async fn token(&self) -> Result<SecretString, Error> {
        let mut current = self.current.lock().await;
        let fresh = current.take().filter(|token| Timestamp::now() + RENEW_AHEAD < token.expires_at);
        let token = match fresh {
            Some(token) => token,
            None => self.buy_token().await?,
        };
        Ok(current.insert(token).token.clone())
    }

    /// Drops a token that GitHub refused before its time.
    pub(crate) async fn forget_token(&self) {
        *self.current.lock().await = None;
    }

    async fn buy_token(&self) -> Result<Token, Error> {
        #[derive(Deserialize)]
        struct Installation {
            id: u64,
        }

        let (api, repo, jwt) = (self.location.api(), self.location.repo(), self.jwt()?);
        // Looked up each time: installing the App again gives it a new id.
        let url = join(&api, ["repos"].into_iter().chain(repo.split('/')).chain(["installation"]));
        let installation: Installation = match self.transport.send(&Request::get(url), &jwt).await {
            Err(Error::Refused { request, status: 404, .. }) => {
                let message = format!("GitHub App {} is not installed on {repo}", self.id);
                return Err(Error::Refused { request, status: 404, message });
            }
            answer => answer?.json()?,
        };
        let url = join(&api, ["app", "installations", &installation.id.to_string(), "access_tokens"]);
        let only_this_repository = json!({ "repositories": [repo.rsplit('/').next()] });
        self.transport.send(&Request::post(Effect::Set, url, only_this_repository), &jwt).await?.json()
    }

    fn jwt(&self) -> Result<SecretString, Error> {
        // GitHub refuses one issued in its future or lasting past ten minutes, so leave room for drift.
        let now = Timestamp::now().as_second();
        let issuer = self.id.parse::<u64>().map_or_else(|_| json!(self.id), |number| json!(number));
        let claims = json!({ "iss": issuer, "iat": now - 60, "exp": now + 8 * 60 });
        let header = BASE64.encode(r#"{"alg":"RS256","typ":"JWT"}"#);
        let signed = format!("{header}.{}", BASE64.encode(claims.to_string()));
        let mut signature = vec![0; self.key.public().modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| Error::Invalid("cannot sign with the key in --github-app-key-file".into()))?;
        Ok(format!("{signed}.{}", BASE64.encode(signature)).into())
    }
}
