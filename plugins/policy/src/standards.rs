//! The Pod Security Standards of Kubernetes 1.34, as one policy for each control.

use serde::Deserialize;
use trimtab_sdk::{Object, Value, json};

use crate::spec::{BINDING, GROUP, POLICY, read_spec};
use crate::warnings::hint;

/// The host makes an object of this kind of `--policies builtin:NAME`.
pub const KIND: &str = "BuiltInPolicies";

const LEVELS: [&str; 2] = ["baseline", "restricted"];
/// A control of `restricted` is stricter than each of these, and takes its place.
const SUPERSEDED: [&str; 3] = ["baseline.capabilities", "baseline.host-path", "baseline.seccomp"];

const CONTAINERS: &str = "object.spec.?containers.orValue([]) + \
    object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])";
const CONTEXTS: &str = "[object.spec.?securityContext.orValue({})] + \
    variables.containers.map(c, c.?securityContext.orValue({}))";
const IS_WINDOWS: &str = "object.spec.?os.name.orValue('') == 'windows'";
/// As in PodSecurity admission, a running Pod may change in all but its images.
const RUNS_SOMETHING_NEW: &str = "oldObject == null || \
    ['containers', 'initContainers', 'ephemeralContainers'].exists(kind, \
    object.spec[?kind].orValue([]).map(c, c.?image) != oldObject.spec[?kind].orValue([]).map(c, c.?image))";

/// Each control has its name, its message and its expression.
const CONTROLS: [[&str; 3]; 18] = [
    [
        "baseline.host-process",
        "Windows HostProcess containers are not allowed",
        "variables.contexts.all(s, s.?windowsOptions.hostProcess.orValue(false) == false)",
    ],
    [
        "baseline.host-namespaces",
        "host namespaces must not be shared",
        "['hostNetwork', 'hostPID', 'hostIPC'].all(name, object.spec[?name].orValue(false) == false)",
    ],
    [
        "baseline.privileged",
        "privileged containers are not allowed",
        "variables.containers.all(c, c.?securityContext.privileged.orValue(false) == false)",
    ],
    [
        "baseline.capabilities",
        "only the container runtime's default capabilities may be added",
        "variables.containers.all(c, c.?securityContext.capabilities.add.orValue([]).all(name, name in [\
         'AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', \
         'NET_BIND_SERVICE', 'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT']))",
    ],
    [
        "baseline.host-path",
        "hostPath volumes are not allowed",
        "object.spec.?volumes.orValue([]).all(v, !has(v.hostPath))",
    ],
    [
        "baseline.host-ports",
        "host ports are not allowed",
        "variables.containers.all(c, c.?ports.orValue([]).all(p, p.?hostPort.orValue(0) == 0))",
    ],
    [
        "baseline.host-probes",
        "probes and lifecycle hooks must not name a host",
        "variables.containers.all(c, [c.?livenessProbe, c.?readinessProbe, c.?startupProbe, \
         c.?lifecycle.postStart, c.?lifecycle.preStop].all(h, \
         h.httpGet.host.orValue('') == '' && h.tcpSocket.host.orValue('') == ''))",
    ],
    [
        "baseline.apparmor",
        "an AppArmor profile must be RuntimeDefault or Localhost",
        "variables.contexts.all(s, s.?appArmorProfile.type.orValue('Localhost') in ['RuntimeDefault', 'Localhost']) && \
         object.metadata.?annotations.orValue({}).all(key, profile, \
         !key.startsWith('container.apparmor.security.beta.kubernetes.io/') || \
         profile in ['', 'runtime/default'] || profile.startsWith('localhost/'))",
    ],
    [
        "baseline.selinux",
        "SELinux options must have a container type, and no user or role",
        "variables.contexts.all(s, s.?seLinuxOptions.type.orValue('') in \
         ['', 'container_t', 'container_init_t', 'container_kvm_t', 'container_engine_t'] && \
         s.?seLinuxOptions.user.orValue('') == '' && s.?seLinuxOptions.role.orValue('') == '')",
    ],
    [
        "baseline.proc-mount",
        "procMount must be Default",
        "variables.containers.all(c, c.?securityContext.procMount.orValue('Default') == 'Default')",
    ],
    [
        "baseline.seccomp",
        "a seccomp profile must be RuntimeDefault or Localhost",
        "variables.contexts.all(s, s.?seccompProfile.type.orValue('Localhost') in ['RuntimeDefault', 'Localhost'])",
    ],
    [
        "baseline.sysctls",
        "only safe sysctls may be set",
        "object.spec.?securityContext.sysctls.orValue([]).all(s, s.name in [\
         'kernel.shm_rmid_forced', 'net.ipv4.ip_local_port_range', 'net.ipv4.ip_local_reserved_ports', \
         'net.ipv4.ip_unprivileged_port_start', 'net.ipv4.ping_group_range', 'net.ipv4.tcp_fin_timeout', \
         'net.ipv4.tcp_keepalive_intvl', 'net.ipv4.tcp_keepalive_probes', 'net.ipv4.tcp_keepalive_time', \
         'net.ipv4.tcp_rmem', 'net.ipv4.tcp_syncookies', 'net.ipv4.tcp_wmem'])",
    ],
    [
        "restricted.volume-types",
        "a volume must be a configMap, csi, downwardAPI, emptyDir, ephemeral, image, \
         persistentVolumeClaim, projected or secret",
        "object.spec.?volumes.orValue([]).all(v, v.all(source, source in ['name', 'configMap', 'csi', \
         'downwardAPI', 'emptyDir', 'ephemeral', 'image', 'persistentVolumeClaim', 'projected', 'secret']))",
    ],
    [
        "restricted.privilege-escalation",
        "each container must set allowPrivilegeEscalation to false",
        "variables.containers.all(c, c.?securityContext.allowPrivilegeEscalation.orValue(true) == false) || \
         variables.isWindows",
    ],
    [
        "restricted.run-as-non-root",
        "the Pod or each container must set runAsNonRoot to true, and none to false",
        "variables.contexts.all(s, s.?runAsNonRoot.orValue(true) == true) && \
         (object.spec.?securityContext.runAsNonRoot.hasValue() || \
         variables.containers.all(c, c.?securityContext.runAsNonRoot.hasValue()))",
    ],
    [
        "restricted.run-as-user",
        "runAsUser must not be 0",
        "variables.contexts.all(s, s.?runAsUser.orValue(1) != 0)",
    ],
    [
        "restricted.seccomp",
        "the Pod or each container must have a seccomp profile, and each must be RuntimeDefault or Localhost",
        "variables.contexts.all(s, s.?seccompProfile.type.orValue('Localhost') in ['RuntimeDefault', 'Localhost']) && \
         (object.spec.?securityContext.seccompProfile.hasValue() || \
         variables.containers.all(c, c.?securityContext.seccompProfile.hasValue())) || variables.isWindows",
    ],
    [
        "restricted.capabilities",
        "each container must drop ALL capabilities, and may add only NET_BIND_SERVICE",
        "variables.containers.all(c, 'ALL' in c.?securityContext.capabilities.drop.orValue([]) && \
         c.?securityContext.capabilities.add.orValue([]).all(name, name == 'NET_BIND_SERVICE')) || \
         variables.isWindows",
    ],
];

/// Both fields go to the binding of each control.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct LevelSpec {
    validation_actions: Option<Value>,
    match_resources: Value,
}

/// Returns the policies and bindings of the level that an object names.
pub fn expand(object: &Object) -> Result<Vec<Object>, String> {
    let level = object.name();
    if !LEVELS.contains(&level) {
        return Err(format!(
            "only `baseline` and `restricted` are built in{}",
            hint(level, LEVELS)
        ));
    }
    let spec: LevelSpec =
        if object["spec"].is_null() { LevelSpec::default() } else { read_spec(object)? };
    let actions = spec.validation_actions.unwrap_or(json!(["Deny"]));
    let is_of_level = |name: &str| match level {
        "baseline" => name.starts_with(level),
        _ => !SUPERSEDED.contains(&name),
    };
    let controls = CONTROLS.into_iter().filter(|[name, ..]| is_of_level(name));
    let objects = controls.flat_map(|[name, message, expression]| {
        let policy = json!({
            "matchConstraints": {"resourceRules": [{
                "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"],
                "resources": ["pods", "pods/ephemeralcontainers"],
            }]},
            "matchConditions": [{"name": "runs-something-new", "expression": RUNS_SOMETHING_NEW}],
            "variables": [
                {"name": "containers", "expression": CONTAINERS},
                {"name": "contexts", "expression": CONTEXTS},
                {"name": "isWindows", "expression": IS_WINDOWS},
            ],
            "validations": [{"expression": expression, "message": message, "reason": "Forbidden"}],
        });
        let binding = json!({
            "policyName": name, "validationActions": actions, "matchResources": spec.match_resources,
        });
        [(POLICY, name.to_owned(), policy), (BINDING, format!("{level}.{name}"), binding)]
    });
    let object = |(kind, name, spec): (&str, String, Value)| {
        let api_version = format!("{GROUP}/v1");
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
            .into()
    };
    Ok(objects.map(object).collect())
}
