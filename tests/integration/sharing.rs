//! A shared cache, against the S3 server that `.ci/services` starts. Its keys are dummies.
#![cfg(feature = "s3")]

use crate::study::{CHAIN, NOTHING, Outcome, Study};

const KEYS: [(&str, &str); 2] =
    [("AWS_ACCESS_KEY_ID", "dummy-key-id"), ("AWS_SECRET_ACCESS_KEY", "dummy-secret")];

fn run(study: &Study, endpoint: &str, keys: &[(&str, &str)], more: &[&str]) -> Outcome {
    let mut command = study.command(&[&["run", "pipeline.toml", "--json", "-v"], more].concat());
    command
        .env_clear()
        .env("AWS_ENDPOINT_URL", endpoint)
        .env("AWS_ALLOW_HTTP", "true")
        .envs(keys.iter().copied());
    let outcome = Outcome::from(command.output().unwrap());
    let mut texts = study
        .files("")
        .into_iter()
        .map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned());
    assert!(!outcome.stderr.contains("dummy-") && texts.all(|text| !text.contains("dummy-")));
    outcome
}

#[test]
#[ignore = "needs an S3 server, which .ci/run starts"]
fn an_empty_cache_gets_a_finished_study_and_a_damaged_object_is_a_miss() {
    let (endpoint, study) = (std::env::var("MOLDAG_TEST_S3").unwrap(), Study::new(CHAIN));
    let prefix = format!(
        "moldag/{}",
        study.path("").file_name().unwrap().to_string_lossy().trim_start_matches('.')
    );
    let remote = format!("s3://{prefix}");
    let with = |cache: &str, more: &[&str]| {
        run(&study, &endpoint, &KEYS, &[&["--remote", &remote, "--cache", cache], more].concat())
            .succeeded()
    };
    assert_eq!((with("unshared", &[]).ran().len(), with("cache", &["--push"]).ran().len()), (5, 5));
    assert_eq!(with("second", &[]).ran(), NOTHING);
    assert_eq!(study.export("model", &["cache='second'"]), study.export("model", &[]));

    // The server's file interface reaches the objects without a signature.
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    for part in ["blobs", "records"] {
        for file in study.files(&format!("cache/v1/{part}")) {
            let (name, mut bytes) = (
                file.strip_prefix(study.path("cache")).unwrap().display(),
                std::fs::read(&file).unwrap(),
            );
            bytes[0] ^= 1;
            agent
                .put(format!(
                    "{}/buckets/{prefix}/{name}",
                    std::env::var("MOLDAG_TEST_FILER").unwrap()
                ))
                .send(&bytes[..])
                .unwrap();
        }
        let repaired = with(part, &["--push"]);
        assert!(
            repaired.ran().len() == 5 && repaired.stderr.contains("in the remote cache is damaged"),
            "{}",
            repaired.stderr
        );
        assert_eq!(with(&format!("{part}-again"), &[]).ran(), NOTHING);
        assert_eq!(
            study.export("model", &[&format!("cache='{part}-again'")]),
            study.export("model", &[])
        );
    }
    let refused = run(
        &study,
        &endpoint,
        &[KEYS[0], (KEYS[1].0, "dummy-wrong")],
        &["--remote", &remote, "--cache", "third"],
    )
    .succeeded();
    assert!(refused.ran().len() == 5 && refused.stderr.contains("cannot be read"));
}

#[test]
fn an_unreachable_store_is_a_warning_and_no_keys_an_error() {
    // A listener of this test's own that hangs up on everyone.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (study, endpoint) =
        (Study::new(CHAIN), format!("http://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let outcome = run(&study, &endpoint, &KEYS, &["--remote", "s3://bucket", "--push"]).succeeded();
    assert_eq!((outcome.ran().len(), outcome.stderr.matches("goes on without it").count()), (5, 1));
    // Were the check to fail, the library would ask this same listener and no real service.
    run(&study, &endpoint, &[("AWS_METADATA_ENDPOINT", &endpoint)], &["--remote", "s3://bucket"])
        .refused(2, &["AWS_ACCESS_KEY_ID"]);
}
