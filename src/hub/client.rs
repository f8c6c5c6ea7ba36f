//! One call's conversation with the hub: its runtime, redirects, timeouts, retries and errors.

use std::{
    cell::Cell,
    sync::Arc,
    time::{Duration, Instant},
};

use breeze_error::{Error, Result, error};
use breeze_system::log;
use breeze_task::Control;
use bytes::Bytes;
use reqwest::{
    Method, Proxy, Response, StatusCode, Url,
    header::{ACCEPT_ENCODING, AUTHORIZATION, HeaderValue, LOCATION, RANGE, RETRY_AFTER},
    redirect,
};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::time::{sleep, timeout};

use crate::settings::Settings;

const CANCEL_POLL: Duration = Duration::from_millis(10);
const MAX_RETRIES: u32 = 5;
const MAX_REDIRECTS: usize = 10;
/// The hub counts requests in windows of five minutes.
const ELSEWHERE: &str = "A copy of its files loads by the path of their folder";
const MAX_PAUSE_SECONDS: u64 = 300;
/// A hub that has never answered is tried for this many first backoffs, so a machine with no network hears soon.
const UNREACHABLE_BACKOFFS: u32 = 3;

/// Why one attempt failed.
pub enum Failure {
    /// Trying again would not help.
    Final(Error),
    /// No connection was made.
    Unreachable(String),
    /// A busy server or a broken connection. The server may have asked for a pause.
    Transient { reason: String, pause: Duration },
}

impl Failure {
    pub fn transient(reason: impl Into<String>) -> Self {
        Self::Transient { reason: reason.into(), pause: Duration::ZERO }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() { Self::Unreachable(root_cause(error)) } else { Self::transient(root_cause(error)) }
    }
}

pub struct Client<'a> {
    pub control: &'a Control,
    settings: &'a Settings,
    http: reqwest::Client,
    endpoint: Url,
    authorization: Option<HeaderValue>,
    /// A stale token makes even a public file fail, so after one refusal requests go without it.
    is_token_refused: Cell<bool>,
    has_answered: Cell<bool>,
    retries: Cell<u32>,
}

impl<'a> Client<'a> {
    /// Runs `work` on a runtime of its own, and drops it wherever it waits once `control` is cancelled.
    pub fn run<T>(
        settings: &'a Settings,
        control: &'a Control,
        work: impl AsyncFnOnce(&Client<'a>) -> Result<T>,
    ) -> Result<T> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|cause| error!(Download, "networking did not start: {cause}"))?;
        let cancelled = async {
            while !control.is_cancelled() {
                sleep(CANCEL_POLL).await;
            }
        };
        let result = runtime.block_on(async {
            tokio::select! {
                () = cancelled => Err(Error::aborted()),
                result = async { work(&Self::open(settings, control).await?).await } => result,
            }
        });
        // A name lookup cannot be interrupted, and a plain drop would wait for it.
        runtime.shutdown_background();
        result
    }

    async fn open(settings: &'a Settings, control: &'a Control) -> Result<Self> {
        let endpoint = Url::parse(&settings.endpoint)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                error!(
                    Download,
                    "{} must be an address that starts with https:// or http://",
                    settings.endpoint_variable()
                )
            })?;
        let authorization =
            settings.token().filter(|_| settings.sends_token).map(|token| bearer(&token)).transpose()?;
        let (proxies, connect_timeout) = (settings.proxies.clone(), settings.metadata_timeout);
        let http = in_background(move || build_client(proxies, connect_timeout)).await??;
        Ok(Self {
            control,
            settings,
            http,
            endpoint,
            authorization,
            is_token_refused: false.into(),
            has_answered: false.into(),
            retries: 0.into(),
        })
    }

    /// An address on the hub. Each segment is escaped.
    pub fn url<'s>(&self, segments: impl IntoIterator<Item = &'s str>) -> Result<Url> {
        let mut url = self.endpoint.clone();
        url.path_segments_mut().map_err(|()| self.not_a_hub("an address"))?.pop_if_empty().extend(segments);
        Ok(url)
    }

    pub fn not_a_hub(&self, expected: &str) -> Error {
        error!(
            Download,
            "{} did not give {expected}. Check {}, and any proxy or sign-in page",
            self.origin(),
            self.settings.endpoint_variable()
        )
    }

    /// The endpoint without any password in it.
    fn origin(&self) -> String {
        self.endpoint.origin().ascii_serialization()
    }

    /// Repeats `attempt`, with growing pauses, until it succeeds or is hopeless.
    pub async fn retry<T>(&self, mut attempt: impl AsyncFnMut() -> Result<T, Failure>) -> Result<T> {
        let started = Instant::now();
        let first_backoff = self.settings.first_backoff;
        self.renew_retries();
        loop {
            let (reason, pause, hopeless) = match attempt().await {
                Ok(value) => return Ok(value),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Transient { reason, pause }) => (reason, pause, false),
                Err(Failure::Unreachable(reason)) => {
                    let waited = started.elapsed() >= first_backoff * UNREACHABLE_BACKOFFS;
                    (reason, Duration::ZERO, waited && !self.has_answered.get())
                }
            };
            let retries = self.retries.get();
            if hopeless || retries == MAX_RETRIES {
                return Err(error!(
                    Download,
                    "the download from {} failed ({reason}). Check the network and any proxy, then try again",
                    self.origin()
                ));
            }
            log!("retrying a request to {}: {reason}", self.origin());
            self.retries.set(retries + 1);
            sleep(pause.max(first_backoff * (1 << retries))).await;
        }
    }

    /// Forgives the failures so far: a transfer that keeps advancing may be cut any number of times.
    pub fn renew_retries(&self) {
        self.retries.set(0);
    }

    /// Asks for a file's headers. The answer may be the redirect to storage, which carries the hub's description.
    pub async fn head(&self, url: &Url) -> Result<Response, Failure> {
        self.send(Method::HEAD, url, 0, self.settings.metadata_timeout).await
    }

    /// Asks for the bytes from `offset` on. The status may be 200, 206 or, past the end, 416.
    pub async fn get(&self, url: &Url, offset: u64) -> Result<Response, Failure> {
        self.send(Method::GET, url, offset, self.settings.stall_timeout).await
    }

    pub async fn next_chunk(&self, response: &mut Response) -> Result<Option<Bytes>, Failure> {
        before_timeout(self.settings.stall_timeout, response.chunk()).await
    }

    async fn send(&self, method: Method, url: &Url, offset: u64, patience: Duration) -> Result<Response, Failure> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.http.request(method.clone(), url.clone()).header(ACCEPT_ENCODING, "identity");
            let authorization =
                self.authorization.as_ref().filter(|_| self.is_on_hub(&url) && !self.is_token_refused.get());
            if let Some(authorization) = authorization {
                request = request.header(AUTHORIZATION, authorization);
            }
            if offset > 0 {
                request = request.header(RANGE, format!("bytes={offset}-"));
            }
            let response = before_timeout(patience, request.send()).await?;
            self.has_answered.set(true);
            let status = response.status();
            if status.is_success() || (offset > 0 && status == StatusCode::RANGE_NOT_SATISFIABLE) {
                return Ok(response);
            }
            if status == StatusCode::UNAUTHORIZED && authorization.is_some() {
                log!("{} did not accept the token, so it is asked without one", self.origin());
                self.is_token_refused.set(true);
                continue;
            }
            if !status.is_redirection() {
                return Err(self.refusal(&response));
            }
            if method == Method::HEAD && header(&response, "x-linked-etag").is_some() {
                return Ok(response);
            }
            url = header(&response, LOCATION.as_str())
                .and_then(|location| url.join(location).ok())
                .filter(|next| next.scheme() == "https" || next.scheme() == url.scheme())
                .ok_or_else(|| self.not_a_hub("a safe address to follow"))?;
        }
        Err(self.not_a_hub("an answer, only redirects").into())
    }

    fn is_on_hub(&self, url: &Url) -> bool {
        self.settings.is_hub && url.origin() == self.endpoint.origin()
    }

    fn refusal(&self, response: &Response) -> Failure {
        let status = response.status();
        let reason = format!("HTTP {status}");
        if status.is_server_error() || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT) {
            return Failure::Transient { reason, pause: pause_asked_for(response) };
        }
        let origin = self.origin();
        let is_denied = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        // To a stranger, the hub says 401 for a repository that does not exist.
        let is_missing = status == StatusCode::NOT_FOUND || header(response, "x-error-code") == Some("RepoNotFound");
        let token = match (&self.authorization, self.settings.sends_token) {
            (Some(_), _) => "the token was not accepted",
            (None, true) => "no token is set",
            (None, false) => "HF_HUB_DISABLE_IMPLICIT_TOKEN keeps any token back",
        };
        let hint = if self.is_token_refused.get() || !self.settings.sends_token {
            format!(", and {token}")
        } else {
            String::new()
        };
        Failure::Final(if is_missing && self.settings.is_built_in && self.settings.is_hub {
            error!(ModelNotFound, "{origin} does not have it{hint}. {ELSEWHERE}")
        } else if is_missing && self.settings.is_hub {
            error!(
                ModelNotFound,
                "{origin} does not have it. Check the name; a private repository needs HF_TOKEN{hint}"
            )
        } else if is_denied && self.is_on_hub(response.url()) {
            let (causes, otherwise) = match self.settings.is_built_in {
                true => ("gated, or blocked on this network", format!(". {ELSEWHERE}")),
                false => ("gated, private or misspelt", String::new()),
            };
            error!(
                Download,
                "the repository is {causes}, and {token} ({reason}). Accept its terms on its page, \
                 create a read token at https://huggingface.co/settings/tokens and set HF_TOKEN to it{otherwise}"
            )
        } else {
            error!(Download, "{} refused the request ({reason})", response.url().origin().ascii_serialization())
        })
    }
}

/// From `Retry-After`, or from the hub's `RateLimit: "resolvers";r=0;t=55`, where `t` is the seconds until it resets.
fn pause_asked_for(response: &Response) -> Duration {
    let limit = header(response, "ratelimit").filter(|_| response.status() == StatusCode::TOO_MANY_REQUESTS);
    let resets = limit.unwrap_or_default().split([';', ',']).filter_map(|part| part.trim().strip_prefix("t="));
    let seconds = resets.chain(header(response, RETRY_AFTER.as_str())).filter_map(|value| value.parse().ok());
    Duration::from_secs(seconds.max().unwrap_or(0).min(MAX_PAUSE_SECONDS))
}

pub fn header<'r>(response: &'r Response, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}

/// Runs a slow system call on another thread, so that cancelling need not wait for it.
pub async fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| error!(Internal, "a download task failed: {cause}"))
}

async fn before_timeout<T>(limit: Duration, work: impl Future<Output = reqwest::Result<T>>) -> Result<T, Failure> {
    Ok(timeout(limit, work).await.map_err(|_| Failure::transient(format!("no answer for {limit:?}")))??)
}

fn bearer(token: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::from_str(&format!("Bearer {token}"))
        .map_err(|_| error!(Download, "the token has a control character in it. Check HF_TOKEN and the token file"))?;
    value.set_sensitive(true);
    Ok(value)
}

fn build_client(proxies: Option<Vec<Proxy>>, connect_timeout: Duration) -> Result<reqwest::Client> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but keeps the build small and simple")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    // The provider is given to this client alone: the process-wide default belongs to the application.
    let tls = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(BuilderVerifierExt::with_platform_verifier)
        .map_err(|cause| error!(Download, "no trusted certificates ({cause}). Install them, or set SSL_CERT_FILE"))?
        .with_no_client_auth();
    let mut builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        // Shorter than the wait for an answer, so that a silent network counts as unreachable, not as busy.
        .connect_timeout(connect_timeout.mul_f64(0.9));
    if let Some(proxies) = proxies {
        builder = proxies.into_iter().fold(builder.no_proxy(), |builder, proxy| builder.proxy(proxy));
    }
    builder.build().map_err(|cause| error!(Download, "networking did not start: {}", root_cause(cause)))
}

/// The innermost message, which is the telling one. The address is left out, as it may be signed.
fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}
