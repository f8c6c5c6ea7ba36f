use super::*;

fn fetch_intact(hub: &Hub, file: &str) -> Result<PathBuf> {
    hub.fetch_intact(&repository(), file, &Control::default())
}

/// As `cp -L`, a zip file, or Windows without the right to make links leaves it.
fn turn_link_into_file(path: &PathBuf) {
    let content = fs::read(path).unwrap();
    fs::remove_file(path).unwrap();
    fs::write(path, content).unwrap();
}

#[test]
fn a_damaged_file_comes_again_and_an_intact_one_costs_no_request() {
    for (file, is_linked) in [(MODEL, true), (MODEL, false), (CONFIG, true), (CONFIG, false)] {
        let fixture = Fixture::new(healthy);
        let (hub, path) = (fixture.hub(&[]), fixture.fetch(file).unwrap());
        let (whole, requests) = (fs::read(&path).unwrap(), fixture.server.requests().len());
        if !is_linked {
            turn_link_into_file(&path);
        }
        fetch_intact(&hub, file).unwrap();
        assert_eq!(fixture.server.requests().len(), requests);
        fs::write(&path, &whole[..2]).unwrap();
        assert!(fs::read(fetch_intact(&hub, file).unwrap()).unwrap() == whole, "{file}");
    }
}

/// Elsewhere it may not be a link, and only the hub knows its checksum.
#[cfg(unix)]
#[test]
fn offline_a_damaged_file_is_named_and_kept() {
    let fixture = Fixture::new(healthy);
    let path = fixture.fetch(MODEL).unwrap();
    fs::write(&path, "cut").unwrap();
    assert_fails(fetch_intact(&fixture.hub(&[("HF_HUB_OFFLINE", "1")]), MODEL), ErrorCode::ModelInvalid, "is damaged");
    assert!(path.is_file());
}
