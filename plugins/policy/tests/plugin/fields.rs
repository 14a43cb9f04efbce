//! The field and the value that a violation names.

use super::*;

fn field(policy: Value, object: &Value) -> Option<(String, Value)> {
    let any =
        json!({"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["*"]});
    let mut verdict =
        creation(&load(&bound("p", matching(any, policy), json!({}))).unwrap(), object);
    let found = Coverage::take_from(&mut verdict).values.pop();
    assert_eq!(verdict.violations[0].field.as_ref(), found.as_ref().map(|it| &it.0));
    found
}

#[test]
fn it_is_the_one_that_decided_the_result() {
    let mut object = pod(json!({
        "initContainers": [{"name": "init", "image": "a:latest", "securityContext": {}}],
        "containers": [{"name": "a", "image": "a:1"}, {"name": "b", "image": "b:1", "args": ["-v", "-x"]}],
        "hostPID": true,
    }));
    object["metadata"]["labels"] = json!({"a.example/tier": "web"});
    let all = "object.spec.containers + object.spec.?initContainers.orValue([])";
    for (expression, path, value) in [
        ("true && !object.spec.hostPID", "spec.hostPID", json!(true)),
        ("!has(object.spec.hostPID) || object.spec.hostPID == false", "spec.hostPID", json!(true)),
        ("object.spec.hostIPC == true", "spec.hostIPC", json!(null)),
        ("object.kind == 'Pod' ? !object.spec.hostPID : true", "spec.hostPID", json!(true)),
        ("'team' in object.metadata.labels", "metadata.labels.team", json!(null)),
        (
            "object.metadata.?annotations.orValue({})[?'a'].hasValue()",
            "metadata.annotations.a",
            json!(null),
        ),
        (
            "object.metadata.labels.all(k, v, v != 'web')",
            "metadata.labels[a.example/tier]",
            json!("web"),
        ),
        (
            "object.spec.containers.all(c, c.?args.orValue([]).all(a, a != '-x'))",
            "spec.containers[1].args[1]",
            json!("-x"),
        ),
        (
            "!variables.all.exists(c, c.image.endsWith('latest'))",
            "spec.initContainers[0].image",
            json!("a:latest"),
        ),
        (
            "size(variables.all.filter(c, c.name == 'b')) == 0",
            "spec.containers[1].name",
            json!("b"),
        ),
        (
            "variables.all.map(c, c.image).all(i, i != 'a:latest')",
            "spec.initContainers[0].image",
            json!("a:latest"),
        ),
        (
            "object.spec.initContainers.all(c, has(c.securityContext.runAsUser))",
            "spec.initContainers[0].securityContext.runAsUser",
            json!(null),
        ),
        (
            "object.spec.containers[1].args.exists(a, a == '-q')",
            "spec.containers[1].args",
            json!(["-v", "-x"]),
        ),
    ] {
        let mut policy = validating(expression);
        policy["variables"] = json!([{"name": "all", "expression": all}]);
        assert_eq!(field(policy, &object), Some((path.to_owned(), value)), "{expression}");
    }
    assert_eq!(field(validating("request.userInfo.username == 'nobody'"), &object), None);
}

#[test]
fn a_secrets_value_is_masked_and_a_long_one_is_described() {
    let metadata = json!({"name": "a", "namespace": "shop"});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"a": "YQ=="}, "type": "Opaque"});
    let mut holder = pod(json!({"long": "x".repeat(300), "text": secret.to_string()}));
    holder["spec"]["inner"] = secret.clone();
    for (object, path, shown) in [
        (&secret, "data.a", "***"),
        (&secret, "data", "***"),
        (&secret, "type", "Opaque"),
        (&holder, "spec.inner.data.a", "***"),
        (&holder, "spec.inner", "(a map of size 5)"),
        (&holder, "spec.text", "(a text of 114 bytes)"),
        (&holder, "spec.long", "(a text of 300 bytes)"),
    ] {
        let found = field(validating(&format!("object.{path} == 1")), object);
        assert_eq!(found.unwrap().1, shown);
    }
}
