use std::{net::TcpListener, thread, time::Instant};

use super::*;

const TOKEN: &str = "hf_not_a_real_token";

fn partial_name() -> String {
    format!("blobs/{MODEL_SHA256}.incomplete")
}

#[test]
fn a_transfer_that_advances_survives_any_number_of_cuts() {
    let fixture = Fixture::new(|request| Reply { cut_at: Some(10_000), ..healthy(request) });
    assert_is_model(fixture.fetch(MODEL));
    assert_eq!(fixture.server.offsets(), (0..MODEL_BYTES).step_by(10_000).collect::<Vec<_>>());
}

#[test]
fn a_stalled_transfer_resumes() {
    let fixture = Fixture::new(|request| Reply { cut_at: Some(60_000), stalls: true, ..healthy(request) });
    assert_is_model(fetch(&fixture.hub(&[("HF_HUB_DOWNLOAD_TIMEOUT", "0.3")]), MODEL));
    assert_eq!(fixture.server.offsets().last(), Some(&60_000));
}

#[test]
fn a_server_that_ignores_ranges_starts_over_but_not_for_ever() {
    let whole = |request: &Request| Reply { status: 200, body: model(), ..healthy(request) };
    let fixture = Fixture::new(whole);
    fixture.plant(&partial_name(), &model()[..500]);
    assert_is_model(fixture.fetch(MODEL));
    assert_eq!(fixture.server.offsets(), [500]);

    let fixture = Fixture::new(move |request| Reply { cut_at: Some(500), ..whole(request) });
    assert_fails(fixture.fetch(MODEL), ErrorCode::Download, "try again");
}

#[test]
fn leftovers_are_checked_before_they_are_trusted() {
    for (leftover, offsets) in [(model(), vec![]), (vec![7; 500], vec![500, 0]), (vec![7; MODEL_BYTES + 1], vec![0])] {
        let fixture = Fixture::new(healthy);
        fixture.plant(&partial_name(), leftover);
        assert_is_model(fixture.fetch(MODEL));
        assert_eq!(fixture.server.offsets(), offsets);
    }
}

#[test]
fn damaged_content_never_enters_the_cache() {
    let fixture = Fixture::new(|request| {
        let mut reply = healthy(request);
        reply.body[1] ^= 1;
        reply
    });
    for file in [MODEL, CONFIG] {
        assert_fails(fixture.fetch(file), ErrorCode::Download, "checksum");
        assert_eq!(fixture.hub(&[]).cached(&repository(), file), None);
    }
}

#[test]
fn a_busy_server_is_retried_after_the_pause_it_asks_for() {
    let fixture = Fixture::new(|request| match request.index {
        0 => Reply::new(429, "").with("retry-after", 1),
        2 | 3 => Reply::new(503, ""),
        _ => healthy(request),
    });
    let started = Instant::now();
    assert_is_model(fixture.fetch(MODEL));
    assert!(started.elapsed() >= Duration::from_secs(1));

    let fixture = Fixture::new(|_| Reply::new(500, ""));
    assert_fails(fixture.fetch(MODEL), ErrorCode::Download, "HTTP 500");
    assert_eq!(fixture.server.requests().len(), 6);
}

#[test]
fn refusals_are_explained_at_once_and_never_quote_the_token() {
    for (status, reason, code, words) in [
        (404, "EntryNotFound", ErrorCode::ModelNotFound, "Check the name"),
        (401, "RepoNotFound", ErrorCode::ModelNotFound, "Check the name"),
        (401, "GatedRepo", ErrorCode::Download, "settings/tokens"),
        (403, "GatedRepo", ErrorCode::Download, "settings/tokens"),
    ] {
        let fixture = Fixture::new(move |_| Reply::new(status, "").with("x-error-code", reason));
        let error = assert_fails(fetch(&fixture.hub(&[("HF_TOKEN", TOKEN)]), MODEL), code, words);
        assert!(!error.message.contains(TOKEN));
        assert_eq!(fixture.server.requests().len(), if status == 401 { 2 } else { 1 }, "once more, without the token");
    }
}

#[test]
fn a_stale_token_does_not_keep_a_public_file_from_coming_and_can_be_held_back() {
    for (variable, with_token) in [("", 1), ("1", 0)] {
        let fixture = Fixture::new(|request| match request.header("authorization") {
            Some(_) => Reply::new(401, "Invalid credentials"),
            None => healthy(request),
        });
        assert_is_model(fetch(
            &fixture.hub(&[("HF_TOKEN", TOKEN), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", variable)]),
            MODEL,
        ));
        let requests = fixture.server.requests();
        assert_eq!(requests.iter().filter(|request| request.header("authorization").is_some()).count(), with_token);
    }
}

#[test]
fn a_rate_limit_is_waited_out() {
    let began = std::time::Instant::now();
    let fixture = Fixture::new(move |request| match began.elapsed().as_secs() {
        0 => Reply::new(429, "").with("ratelimit", "\"resolvers\";r=0;t=1"),
        _ => healthy(request),
    });
    // Its retries are a millisecond apart at first, and would all be spent within the second.
    assert_is_model(fixture.fetch(MODEL));
}

#[test]
fn a_refused_connection_is_a_download_error_without_the_password() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let fixture = Fixture::new(healthy);
    let hub = fixture.hub(&[("HF_ENDPOINT", &format!("http://user:secret@{closed}"))]);
    assert!(!assert_fails(fetch(&hub, MODEL), ErrorCode::Download, "refused").message.contains("secret"));
}

#[test]
fn the_token_goes_to_the_hub_and_not_to_its_storage() {
    let storage = Server::start(|request| healthy(request).with("etag", "\"not-a-checksum\""));
    let storage_url = storage.url();
    let fixture = Fixture::new(move |request| match request.target.strip_prefix("/renamed") {
        None => Reply::new(307, "").with("location", format!("/renamed{}", request.target)),
        Some(path) => Reply::new(302, "Found")
            .with("location", format!("{storage_url}{path}"))
            .with("x-linked-etag", MODEL_SHA256)
            .with("x-repo-commit", COMMIT),
    });
    fs::write(fixture.home.path().join("token"), format!("{TOKEN}\n")).unwrap();
    fixture.plant(&partial_name(), &model()[..500]);
    assert_is_model(fixture.fetch(MODEL));
    let bearer = format!("Bearer {TOKEN}");
    assert!(fixture.server.requests().iter().all(|request| request.header("authorization") == Some(&bearer)));
    assert_eq!(storage.offsets(), [500]);
    assert!(storage.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn endless_redirects_end() {
    let fixture = Fixture::new(|request| Reply::new(302, "").with("location", &request.target));
    assert_fails(fixture.fetch(MODEL), ErrorCode::Download, "redirects");
}

#[test]
fn requests_go_through_a_proxy() {
    let (fixture, proxy) = (Fixture::new(healthy), Server::start(healthy));
    let mut settings = fixture.settings(&[]);
    settings.proxies = Some(vec![reqwest::Proxy::all(proxy.url()).unwrap()]);
    assert_is_model(fetch(&Hub { settings: Arc::new(settings) }, MODEL));
    assert!(fixture.server.requests().is_empty());
}

#[test]
fn cancelling_interrupts_a_stalled_read_and_keeps_the_bytes() {
    let fixture = Fixture::new(|request| Reply { cut_at: Some(60_000), stalls: true, ..healthy(request) });
    let (hub, control) = (fixture.hub(&[("HF_HUB_DOWNLOAD_TIMEOUT", "60")]), Control::default());
    thread::scope(|scope| {
        let download = scope.spawn(|| hub.fetch(&repository(), MODEL, &control));
        while !download.is_finished() && control.take_progress().iter().all(|progress| progress.loaded < 60_000) {
            thread::sleep(Duration::from_millis(1));
        }
        control.cancel();
        assert_fails(download.join().unwrap(), ErrorCode::Aborted, "aborted");
    });
    assert_eq!(fixture.server.offsets(), [0]);
    assert_is_model(fixture.fetch(MODEL));
    assert_eq!(fixture.server.offsets(), [0, 60_000]);
}

#[test]
fn cancelling_does_not_wait_for_a_blocked_system_call() {
    let (fixture, control) = (Fixture::new(healthy), Control::default());
    let (_release, blocked) = std::sync::mpsc::channel::<()>();
    let canceller = control.clone();
    // Name lookups run on the same blocking pool.
    let result = crate::Client::run(&fixture.settings(&[]), &control, async |_| {
        crate::client::in_background(move || {
            canceller.cancel();
            blocked.recv()
        })
        .await
    });
    assert_fails(result, ErrorCode::Aborted, "aborted");
}
