//! Reading a kubeconfig.

use serde_json::json;
use trimtab_kube::{Connection, connect};

use super::rig::RUNTIME;

fn connect_with(text: &str, context: Option<&str>) -> Result<Connection, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    RUNTIME.block_on(connect(Some(file.path()), context)).map_err(|error| format!("{error:#}"))
}

#[test]
fn the_context_is_the_given_one_or_else_the_current_one() {
    let context = |name| json!({"name": name, "context": {"cluster": "c", "namespace": name}});
    let mut config = json!({
        "clusters": [{"name": "c", "cluster": {"server": "http://cluster.invalid"}}],
        "contexts": [context("blue"), context("green")],
    });
    let error = connect_with(&config.to_string(), None).err().unwrap();
    assert_eq!(error, "the kubeconfig has no current context: pass --context (it has blue, green)");

    config["current-context"] = "blue".into();
    let config = config.to_string();
    assert_eq!(connect_with(&config, None).unwrap().default_namespace(), "blue");
    assert_eq!(connect_with(&config, Some("green")).unwrap().default_namespace(), "green");
    let error = connect_with(&config, Some("red")).err().unwrap();
    assert_eq!(error, "the kubeconfig has no context `red` (it has blue, green)");
}

#[test]
fn a_bad_kubeconfig_is_named_and_never_quoted() {
    let error = connect_with("users:\n- name: a\n  user: hunter2\n", None).err().unwrap();
    assert!(error.ends_with("it is malformed at line 3") && !error.contains("hunter2"), "{error}");

    let missing = tempfile::tempdir().unwrap().path().join("absent");
    let error = RUNTIME.block_on(connect(Some(&missing), None)).err().unwrap().to_string();
    assert!(error.contains("absent: No such file"), "{error}");
}
