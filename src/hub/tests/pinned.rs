use super::*;
use crate::PinnedFile;

const FILE: PinnedFile = PinnedFile {
    repository: "owner/tool@0123456789abcdef0123456789abcdef01234567",
    path: "src/weights.tar",
    sha256: MODEL_SHA256,
    size: MODEL_BYTES as u64,
};

fn fetch(fixture: &Fixture, variables: &[(&str, &str)], control: &Control) -> Result<PathBuf> {
    let endpoint = fixture.server.url();
    fixture.hub(&[variables, &[("BREEZE_GITHUB_ENDPOINT", &endpoint)]].concat()).fetch_pinned(&FILE, control)
}

#[test]
fn a_pinned_file_comes_once_with_progress_and_without_the_token() {
    let (fixture, control) = (Fixture::new(|_| Reply::new(200, model())), Control::default());
    assert_fails(
        fetch(&fixture, &[("HF_HUB_OFFLINE", "1")], &Control::default()),
        ErrorCode::ModelNotFound,
        "downloads are off",
    );
    assert_is_model(fetch(&fixture, &[("HF_TOKEN", "secret")], &control));
    assert_eq!(control.take_progress().last().map(|last| (last.loaded, last.total)), Some((FILE.size, FILE.size)));
    assert_is_model(fetch(&fixture, &[("HF_HUB_OFFLINE", "1")], &Control::default()));
    let [request] = &fixture.server.requests()[..] else { panic!("one request was expected") };
    assert_eq!(
        (request.target.clone(), request.header("authorization")),
        (format!("/owner/tool/{COMMIT}/src/weights.tar"), None)
    );
}

#[test]
fn other_contents_or_a_refusal_leave_no_file() {
    let impostor = Fixture::new(|_| Reply::new(200, vec![0; MODEL_BYTES]));
    for _ in 0..2 {
        assert_fails(fetch(&impostor, &[], &Control::default()), ErrorCode::Download, "does not match its checksum");
    }
    for status in [403, 404] {
        let refusing = Fixture::new(move |_| Reply::new(status, ""));
        let error =
            assert_fails(fetch(&refusing, &[], &Control::default()), ErrorCode::Download, "refused the request");
        assert!(!error.message.contains("HF_TOKEN"));
    }
}

#[test]
fn a_stalled_download_can_be_aborted() {
    let control = Control::default();
    let aborting = control.clone();
    let fixture = Fixture::new(move |_| {
        aborting.cancel();
        Reply { cut_at: Some(1000), stalls: true, ..Reply::new(200, model()) }
    });
    assert_fails(fetch(&fixture, &[], &control), ErrorCode::Aborted, "aborted");
}
