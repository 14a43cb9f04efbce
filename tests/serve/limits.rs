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
fn unused_connections_give_way_and_never_fail_a_probe() {
    let project = Project::new();
    let server = Server::start(&project, "");
    let answered = |_| {
        let mut stream = server.begin("GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n");
        let mut start = [0; 12];
        stream.read_exact(&mut start).unwrap();
        assert_eq!(&start, b"HTTP/1.1 200");
        stream
    };
    let mut idle: Vec<_> = (0..512).map(answered).collect();
    let _silent: Vec<_> = (0..100).map(|_| server.begin("")).collect();
    answered(0);
    assert!(rest_of(idle.remove(0)).ends_with("ok\n"));
    eventually("a call gets in", || server.get("/v1/plugins").0 == 200);
}

#[test]
fn while_every_connection_is_in_use_only_probes_are_answered() {
    let project = Project::new();
    let server = Server::start(&project, "");
    let uploading = |_| {
        let mut stream = server.begin(&head("/v1/run", 2, "expect: 100-continue\r\n"));
        stream.read_exact(&mut [0; 12]).unwrap();
        stream
    };
    let held: Vec<_> = (0..512).map(uploading).collect();
    assert_refused(server.get("/v1/plugins"), 503, "limit of 512 connections");
    assert_eq!([server.get("/healthz").0, server.get("/readyz").0], [200, 200]);
    drop(held);
    eventually("there is room again", || server.get("/v1/plugins").0 == 200);
}

/// A request for a run that never settles, since each pass changes its subject.
fn endless_run() -> Value {
    let script = json!({"increment": "/status/count", "repeatReads": 1_000_000});
    json!({"objects": Vec::from_iter((0..2000).map(|n| probed(&format!("p{n}"), script.clone())))})
}

fn has_counted(server: &Server, result: &str) -> bool {
    let series = format!("trimtab_api_runs_total{{result=\"{result}\"}} 1");
    server.get("/metrics").1.as_str().unwrap().contains(&series)
}

#[test]
fn a_run_ends_at_its_deadline() {
    let project = with_probe(json!({}));
    let server = Server::start(&project, "--run-timeout 1ms");
    assert_refused(server.post("/v1/run", &endless_run()), 504, "within 1ms");
    assert!(has_counted(&server, "timeout"));
}

#[test]
fn a_run_keeps_no_other_waiting_beyond_the_limit_and_ends_when_its_caller_leaves() {
    let project = with_probe(json!({}));
    let server = Server::start(&project, "--concurrency 1 --run-timeout 1h");
    let body = endless_run().to_string();
    let caller = server.begin(&(head("/v1/run", body.len(), "") + &body));
    let empty_run = || server.post("/v1/run", &json!({"objects": []}));
    let refused = eventually("the lane is taken", || Some(empty_run()).filter(|it| it.0 != 200));
    assert_refused(refused, 503, "for its turn");
    drop(caller);
    eventually("the run ends", || has_counted(&server, "abandoned"));
    assert_eq!(empty_run().0, 200);
}

#[test]
fn a_run_that_grows_too_large_is_ended() {
    let project = with_probe(json!({}));
    let server = Server::start(&project, "--run-timeout 1h");
    let talkative = |n| probed(&format!("p{n}"), json!({"misdeed": {"outputKib": 1024}}));
    let objects: Vec<_> = (0..70).map(talkative).collect();
    assert_refused(server.post("/v1/run", &json!({"objects": objects})), 413, "64 MiB");
    assert!(has_counted(&server, "too-large"));
}

#[test]
fn an_object_that_would_take_too_much_memory_is_refused_unparsed() {
    let project = Project::new();
    project.configure(json!({"probe": admitting(json!({}))}));
    let server = Server::start(&project, "");
    let holding = |count, item: Value| {
        let mut object = scripted("ConfigMap", json!({}));
        object["items"] = vec![item; count].into();
        object
    };
    let run = |object| server.post("/v1/run", &json!({"objects": [object]}));
    assert_eq!(run(holding(99_000, json!({"a": 0}))).0, 200);
    assert_refused(run(holding(500_000, json!(0))), 413, "objects:1 has");
    let dense = holding(100_000, json!({"a": 0}));
    assert_refused(server.post(RECONCILE, &json!({"subject": dense})), 413, "mappings");
    assert_refused(server.post("/v1/plugins/probe/admit", &review(&dense)), 413, "mappings");
    let many = json!({"objects": vec![0; 50_001]});
    assert_refused(server.post("/v1/run", &many), 413, "more than 50000 objects");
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
