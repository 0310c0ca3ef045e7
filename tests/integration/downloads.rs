//! Inputs by address, from a server on this machine.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::study::{NOTHING, Study};

const BODY: &str = "id,y\na,1\nb,2\n";
/// From `md5sum` and `sha256sum`.
const MD5: &str = "md5:8f2b5b00281f0b2f1ee779ad6d76f0e7";
const SHA256: &str = "sha256:5d8c676dc3d367e0d4acc1ab1610bf1e3c6c62f03f997b49c54c6aef02571343";

/// Serves [`BODY`], but only its start under `/cut`, and counts the requests.
fn serve() -> (String, Arc<AtomicUsize>) {
    let (listener, requests) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let (address, counter) =
        (format!("http://{}", listener.local_addr().unwrap()), requests.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            counter.fetch_add(1, Ordering::SeqCst);
            let status = if head[0].contains("/gone") { "404 Not Found" } else { "200 OK" };
            let sent = if head[0].contains("/cut") { &BODY[..9] } else { BODY };
            write!(
                stream,
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{sent}",
                BODY.len()
            )
            .ok();
        }
    });
    (address, requests)
}

fn study_of(url: &str) -> Study {
    Study::new(&format!("[stages.molecules]\nkind = 'load'\nurl = '{url}'"))
}

#[test]
fn a_file_is_fetched_once_and_a_copy_of_it_reruns_nothing() {
    let (address, requests) = serve();
    let study = study_of(&format!("{address}/m.csv"));
    assert_eq!(study.run(&[]).metric("molecules", "rows"), 2.0);
    assert_eq!(study.run(&["molecules.units={y='eV'}"]).ran(), ["molecules"]);
    assert_eq!(requests.load(Ordering::SeqCst), 1);
    for checksum in [MD5, SHA256] {
        assert_eq!(study.run(&[&format!("molecules.checksum={checksum}")]).ran(), NOTHING);
    }
    assert_eq!(study.write("copy.csv", BODY).run(&["molecules.path=copy.csv"]).ran(), NOTHING);
    let excluding = ["molecules.path=copy.csv", &format!("molecules.exclude_url={address}/ids")];
    assert_eq!(
        study.write("copy.csv", format!("{BODY}c,3\n")).run(&excluding).metric("molecules", "rows"),
        1.0
    );
}

#[test]
fn a_failed_download_leaves_nothing_and_says_how_to_use_a_copy() {
    let (address, _) = serve();
    let wrong = format!("molecules.checksum=md5:{}", "0".repeat(32));
    for (name, sets, cause) in [
        ("cut.csv", &[][..], "cannot download"),
        ("gone.csv?token=secret", &[], "404"),
        ("m.csv", &[&wrong[..]], &MD5[4..]),
    ] {
        let study = study_of(&format!("{address}/{name}"));
        let outcome = study.try_run(sets).refused(1, &[cause, "--set molecules.path=FILE"]);
        assert!(!outcome.stderr.contains("secret"));
        assert!(study.files("cache/v1/blobs").is_empty() && study.files("cache/v1/tmp").is_empty());
    }
}

#[test]
fn the_history_keeps_no_token_of_an_address() {
    let (address, _) = serve();
    let study = study_of(&format!("{address}/gone.csv"));
    study.run(&[&format!("molecules.url={address}/m.csv?token=secret")]);
    let runs = study.moldag(&["runs", "--json"]).succeeded().stdout;
    assert!(runs.contains("molecules.url=") && !runs.contains("secret"), "{runs}");
}
