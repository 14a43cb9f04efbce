use std::io::{Read, Write};

use super::*;

fn head(path: &str, length: usize, more: &str) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n\
         connection: close\r\ncontent-length: {length}\r\n{more}\r\n"
    )
}

#[test]
fn a_slow_client_is_cut_off() {
    let project = Project::new();
    let server = Server::start(&project, "");
    let (silent, in_head) = (server.begin(""), server.begin("GET /healthz HT"));
    let in_body = server.begin(&(head("/v1/run", 100, "") + "{"));
    assert!(rest_of(in_body).starts_with("HTTP/1.1 408"));
    assert_eq!([rest_of(silent), rest_of(in_head)], ["", ""]);
}

#[test]
fn a_stuck_plugin_sheds_its_load_and_delays_no_other() {
    let project = Project::new();
    let mut stuck = probe(json!({}));
    stuck["limits"] = json!({"time": "8s"});
    project.configure(json!({"probe": stuck}));
    let server = Server::start(&project, "--concurrency 1");
    let body = json!({"subject": probed("a", json!({"misdeed": "loop"}))}).to_string();
    let request = head(RECONCILE, body.len(), "") + &body;
    let waiting: Vec<_> = (0..140).map(|_| server.begin(&request)).collect();
    eventually("one is refused", || {
        waiting.iter().any(|stream| {
            let mut start = [0; 12];
            stream.set_nonblocking(true).unwrap();
            stream.peek(&mut start).is_ok() && &start == b"HTTP/1.1 429"
        })
    });
    let other = json!({"subject": scripted("ConfigMap", json!({}))});
    assert_eq!(server.post("/v1/plugins/app-state/reconcile", &other).0, 200);
}

#[test]
fn bodies_in_progress_hold_bounded_memory() {
    let project = Project::new();
    let server = Server::start(&project, "");
    let almost_all = head("/v1/run", 7 << 20, "") + &" ".repeat((7 << 20) - 1);
    let held: Vec<_> = (0..10).map(|_| server.begin(&almost_all)).collect();
    assert!(held.into_iter().map(rest_of).filter(|answer| answer.contains("64 MiB")).count() > 0);
    assert_eq!(server.post("/v1/run", &json!({"objects": []})).0, 200);
}

#[test]
fn a_connection_beyond_the_limit_is_told_so() {
    let project = Project::new();
    let server = Server::start(&project, "");
    let health = "GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n";
    let answered = |_| {
        let mut stream = server.begin(health);
        stream.read_exact(&mut [0; 12]).unwrap();
        stream
    };
    let held: Vec<_> = (0..512).map(answered).collect();
    assert!(rest_of(server.begin(health)).contains("limit of 512 connections"));
    drop(held);
    eventually("there is room again", || server.get("/healthz").0 == 200);
}

#[test]
fn a_request_in_progress_is_answered_before_it_stops() {
    let project = Project::new();
    let mut server = Server::start(&project, "");
    let body = r#"{"objects": []}"#;
    let mut stream = server.begin(&head("/v1/run", body.len(), "expect: 100-continue\r\n"));
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    server.terminate();
    eventually("it is stopping", || server.log().contains("stopping"));
    stream.write_all(body.as_bytes()).unwrap();
    assert!(rest_of(stream).starts_with("HTTP/1.1 200"));
    assert_eq!(server.exit_code(), Some(0));
}
