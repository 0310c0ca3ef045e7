//! The HTML report, as a file and in a browser.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::study::{Study, embedded_frames, repository};

const HOSTILE: &str = "</script><img/src=x/onerror=alert(1)>";

/// Every kind of stage, with a 3D map of leaders, a sweep of two keys, and markup in an id, a column and a stage.
fn report() -> Study {
    let more = format!(
        "[stages.leaders]\nkind = 'embed'\ninput = 'communities.leaders'\nmethod = 'sammon'\ndimensions = 3\n\
         [stages.'<b>grid']\nkind = 'cv-train'\ninput = 'scaled'\nmethod = 'ridge'\nrefit = false\n\
         penalty = {{ sweep = [1, 10] }}\nfolds = {{ sweep = [2, 3] }}\n\
         [stages.chosen]\nkind = 'ga-select'\ninput = 'matrix'\npopulation = 4\ngenerations = 2\n\
         [stages.matrix]\nkind = 'featurize'\ninput = 'molecules'\nmethod = 'coulomb'\n# {HOSTILE}\n"
    );
    let text = std::fs::read_to_string(repository("tests/data/every_stage.toml")).unwrap();
    let study =
        Study::new(&(text.replace("kind = \"gamma\"", "kind = \"gamma\"\nm_test = true") + &more));
    study.write(
        "m.xyz",
        embedded_frames(60)
            .replace("id=gdb_1 ", &format!("id='{HOSTILE}' "))
            .replace(" u0_atom=", " '</svg><script>'=1 u0_atom="),
    );
    study
        .moldag(&["report", "pipeline.toml", "-o", "report.html", "--figures", "figures"])
        .succeeded();
    study
}

#[test]
fn every_table_has_its_figure_and_users_text_stays_text() {
    let study = report();
    let (page, files) =
        (std::fs::read_to_string(study.path("report.html")).unwrap(), study.files("figures"));
    let wanted = [
        "gamma-regression",
        "m-test",
        "convergence",
        "chosen-selected-features",
        "explained-variance",
        "t-sne-map",
        "sammon-map-from-above",
        "sizes-of-the-components",
        "sizes-of-the-clusters",
        "atoms-in-a-molecule",
        "elements",
        "u0-atom-by-cluster",
        "graph-of-the-communities",
        "parity",
        "residuals",
        "training",
        "most-important",
        "detectors",
        "mae-against-model-method",
        "mae-over-the-sweep",
    ];
    for name in wanted {
        assert!(files.iter().any(|file| file.to_string_lossy().contains(name)), "{name}");
    }
    assert_eq!(page.matches("data-save=").count(), files.len());
    assert!(
        ["refit = false", "variables used", "onerror=alert"].iter().all(|text| page.contains(text))
    );
    for text in files.iter().map(|file| std::fs::read_to_string(file).unwrap()).chain([page]) {
        assert!(
            ["<img/src", "</svg><script>", "<b>grid"].iter().all(|markup| !text.contains(markup))
        );
    }
}

/// Headless Chromium, driven over WebDriver on this machine.
struct Browser {
    driver: Child,
    session: String,
}

impl Browser {
    fn start(downloads: &str) -> Self {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let driver = Command::new("chromedriver")
            .arg(format!("--port={port}"))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        assert!(eventually(|| std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()));
        let flags = "--headless --enable-unsafe-swiftshader --use-angle=swiftshader --window-size=1300,900 --disable-quic --no-first-run \
                     --disable-background-networking --disable-component-update --disable-sync --disable-dev-shm-usage";
        // Chromium will not start as the superuser with its sandbox.
        let args: Vec<&str> = flags
            .split_whitespace()
            .chain(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .collect();
        let options = json!({ "args": args, "prefs": { "download.default_directory": downloads } });
        let wanted = json!({ "goog:chromeOptions": options, "goog:loggingPrefs": { "browser": "ALL", "performance": "ALL" } });
        let mut browser = Self { driver, session: format!("http://127.0.0.1:{port}/session") };
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn agent() -> ureq::Agent {
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent()
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let mut response =
            Self::agent().post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let answer: Value =
            serde_json::from_str(&response.body_mut().read_to_string().unwrap()).unwrap();
        assert!(response.status().is_success(), "{answer}");
        answer["value"].clone()
    }

    fn eval(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        Self::agent().delete(&self.session).call().ok();
        self.driver.kill().ok();
        self.driver.wait().ok();
    }
}

pub fn eventually(condition: impl Fn() -> bool) -> bool {
    (0..1200).any(|_| condition() || (std::thread::sleep(Duration::from_millis(100)), false).1)
}

#[test]
#[ignore = "needs Chromium and chromedriver, which .ci/run installs"]
fn the_page_works_offline_in_a_browser() {
    let study = report();
    let browser = Browser::start(study.path("saved").to_str().unwrap());
    browser
        .post("/url", json!({ "url": format!("file://{}", study.path("report.html").display()) }));

    let errors = || {
        browser.eval("[...document.querySelectorAll('#results td:nth-child(4)')].map((cell) => parseFloat(cell.textContent))")
    };
    let mut ascending = errors().as_array().unwrap().clone();
    browser.eval("[0, 1].map(() => document.querySelector('#results th:nth-child(4)').click())");
    ascending.reverse();
    assert_eq!(errors(), Value::from(ascending));

    let scene = browser.eval("(document.querySelector('.scene').scrollIntoView({ block: 'center' }), document.querySelector('.scene'))");
    let camera = || {
        browser.eval(
            "document.querySelector('.scene')._fullLayout?.scene._scene?.getCamera().eye ?? null",
        )
    };
    assert!(eventually(|| !camera().is_null()));
    let (before, to) = (
        camera(),
        |x: i32| json!({ "type": "pointerMove", "origin": scene, "x": x, "y": 0, "duration": 100 }),
    );
    let drag = [
        to(0),
        json!({ "type": "pointerDown", "button": 0 }),
        to(40),
        to(120),
        json!({ "type": "pointerUp", "button": 0 }),
    ];
    browser.post(
        "/actions",
        json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": drag }] }),
    );
    assert!(eventually(|| camera() != before));

    let name = browser.eval("(document.querySelector('[data-save]').click(), document.querySelector('[data-save]').dataset.save)");
    assert!(eventually(|| std::fs::read_to_string(
        study.path("saved").join(name.as_str().unwrap())
    )
    .is_ok_and(|svg| svg.ends_with("</svg>"))));
    assert_eq!(browser.eval("document.querySelectorAll('img, h2 b').length"), 0);

    let log =
        |kind: &str| browser.post("/se/log", json!({ "type": kind })).as_array().unwrap().clone();
    assert_eq!(
        log("browser").into_iter().filter(|entry| entry["level"] == "SEVERE").collect::<Vec<_>>(),
        [] as [Value; 0]
    );
    let events = log("performance")
        .into_iter()
        .map(|entry| serde_json::from_str::<Value>(entry["message"].as_str().unwrap()).unwrap());
    let requests: Vec<Value> = events
        .map(|event| event["message"]["params"]["request"]["url"].clone())
        .filter(Value::is_string)
        .collect();
    assert!(
        !requests.is_empty()
            && requests.iter().all(|url| !url.as_str().unwrap().starts_with("http")),
        "{requests:?}"
    );
}
