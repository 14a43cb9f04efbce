//! The DNS example on a real API server, against a service that makes a record for every POST.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::TcpListener;
use std::sync::Arc;
use std::{fs, thread};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::cluster::Installed;
use crate::endpoints::service::Asked;
use crate::support::cluster::eventually;
use crate::support::scripts::has_script_tools;

#[derive(Clone, Copy, Default, PartialEq)]
enum Mood {
    #[default]
    Down,
    Up,
    /// A write gets no answer, and takes effect only if `lands`.
    Hanging {
        lands: bool,
    },
}

#[derive(Default)]
struct Zone {
    mood: Mood,
    records: BTreeMap<String, Value>,
    made: usize,
    unanswered: usize,
}

impl Zone {
    fn answer(&mut self, asked: &Asked) -> Option<String> {
        let (method, path) = asked.line.split_once(' ').unwrap();
        if self.mood == Mood::Down {
            return Some("503 -\r\n\r\n".into());
        }
        if let Some(owner) = path.strip_prefix("/records?owner=") {
            let found: Vec<_> = self.records.values().filter(|it| it["owner"] == owner).collect();
            return Some(format!("200 -\r\n\r\n{}", json!(found)));
        }
        if self.mood != (Mood::Hanging { lands: false }) {
            self.made += usize::from(method == "POST");
            let id = path.strip_prefix("/records/").map_or(format!("r{}", self.made), Into::into);
            self.records.remove(&id);
            if let Ok(mut record) = serde_json::from_str::<Value>(&asked.body) {
                record["id"] = json!(id);
                self.records.insert(id, record);
            }
        }
        self.unanswered += usize::from(self.mood != Mood::Up);
        (self.mood == Mood::Up).then(|| "200 -\r\n\r\n".into())
    }
}

/// Returns the service's URL.
fn serve(zone: Arc<Mutex<Zone>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        let mut hanging = Vec::new();
        for mut stream in listener.incoming().flatten() {
            match Asked::read(&stream).and_then(|asked| zone.lock().answer(&asked)) {
                Some(answer) => _ = write!(stream, "HTTP/1.0 {answer}"),
                None => hanging.push(stream),
            }
        }
    });
    url
}

#[test]
fn no_dns_record_is_lost_or_made_twice_across_crashes() {
    let Some(installed) = has_script_tools().then(|| Installed::new("dns-records")).flatten()
    else {
        return;
    };
    let (site, zone) = (&installed.0, Arc::<Mutex<Zone>>::default());
    let file = site.project.path("trimtab.yaml");
    let mut config: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    config["endpoints"] = json!({"dns": {"url": serve(zone.clone())}});
    fs::write(file, config.to_string()).unwrap();
    let web = installed.path("example.com/v1", "dnsrecords/web");
    let start = |mood| {
        zone.lock().mood = mood;
        site.start("--lease-duration 3s")
    };
    let crash_during_a_write = |lands| {
        let before = zone.lock().unanswered;
        let _killed = start(Mood::Hanging { lands });
        eventually("a write hangs", || zone.lock().unanswered > before);
    };

    let controller = start(Mood::Down);
    let events = format!("/apis/events.k8s.io/v1/namespaces/{}/events", site.namespace);
    eventually("an Event has the error and the author's line", || {
        let events = site.cluster.get(&events).unwrap()["items"].take();
        let notes = events.as_array().unwrap().iter().filter_map(|event| event["note"].as_str());
        let mut heads = notes.filter_map(|note| note.lines().next());
        heads.any(|head| {
            head.contains("Unavailable: cannot read dns") && head.contains("(src/app.ts:")
        })
    });
    drop(controller);

    crash_during_a_write(false);
    crash_during_a_write(true);
    let mut controller = start(Mood::Up);
    installed.awaits(&web, "/status/id", "r1");
    installed.awaits(&web, "/status/conditions/0/status", "True");
    site.cluster.patch(&web, &json!({"spec": {"address": "10.0.0.2"}}));
    eventually("the record follows", || zone.lock().records["r1"]["address"] == "10.0.0.2");
    controller.terminate();

    site.cluster.delete(&web);
    crash_during_a_write(false);
    assert!(site.cluster.get(&web).is_some() && zone.lock().records.len() == 1);
    let _controller = start(Mood::Up);
    installed.awaits_deletion(&[&web]);
    let zone = zone.lock();
    assert_eq!((zone.made, zone.records.len()), (1, 0));
}
