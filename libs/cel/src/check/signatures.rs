//! The operators and functions that Kubernetes 1.34 declares for a new policy.
//!
//! The library has a few more, such as `sort`, which that version only evaluates in stored policies.

use super::types::Type::{self, *};
use super::types::{AUTHORIZER, CIDR, DURATION, IP, RESOURCE_CHECK, TIMESTAMP};
use crate::library::Style::{self, Function, Method};

pub struct Signature {
    names: &'static [&'static str],
    pub style: Style,
    /// A method's receiver is the first.
    pub operands: &'static [Type<'static>],
    pub result: Type<'static>,
    /// There is one overload for each of these as `A`. If there are none, `A` is inferred.
    pub choices: &'static [Type<'static>],
}

const A: Type = Parameter(0);
const B: Type = Parameter(1);
const QUANTITY: Type = Object("kubernetes.Quantity", &[]);
const URL: Type = Object("kubernetes.URL", &[]);
const SEMVER: Type = Object("kubernetes.Semver", &[]);
const FORMAT: Type = Object("kubernetes.NamedFormat", &[]);
const PATH_CHECK: Type = Object("kubernetes.authorization.PathCheck", &[]);
const GROUP_CHECK: Type = Object("kubernetes.authorization.GroupCheck", &[]);
const DECISION: Type = Object("kubernetes.authorization.Decision", &[]);

/// Each line has a style, the names that share the signature, the operands and the result.
macro_rules! signatures {
    ($($style:ident $($name:literal)+ ($($operand:expr),*) -> $result:expr $(, A in $choices:expr)?;)*) => {
        &[$(Signature {
            names: &[$($name),+],
            style: $style,
            operands: &[$($operand),*],
            result: $result,
            choices: signatures!(@choices $($choices)?),
        }),*]
    };
    (@choices) => { &[] };
    (@choices $choices:expr) => { &$choices };
}

const ORDERED: [Type; 8] = [Bool, Int, Uint, Double, Str, Bytes, TIMESTAMP, DURATION];

const OPERATORS: &[Signature] = signatures! {
    Function "?:" (Bool, A, A) -> A;
    Function "!" (Bool) -> Bool;
    Function "-" (A) -> A, A in [Double, Int];
    Function "==" "!=" (A, A) -> Bool;
    Function "<" "<=" ">" ">=" (A, A) -> Bool, A in ORDERED;
    Function "<" "<=" ">" ">=" (Int, A) -> Bool, A in [Double, Uint];
    Function "<" "<=" ">" ">=" (Uint, A) -> Bool, A in [Double, Int];
    Function "<" "<=" ">" ">=" (Double, A) -> Bool, A in [Int, Uint];
    Function "+" (A, A) -> A, A in [Bytes, Double, DURATION, Int, Str, Uint];
    Function "+" (List(&A), List(&A)) -> List(&A);
    Function "+" (DURATION, TIMESTAMP) -> TIMESTAMP;
    Function "+" "-" (TIMESTAMP, DURATION) -> TIMESTAMP;
    Function "-" (A, A) -> A, A in [Double, DURATION, Int, Uint];
    Function "-" (TIMESTAMP, TIMESTAMP) -> DURATION;
    Function "*" "/" (A, A) -> A, A in [Double, Int, Uint];
    Function "%" (A, A) -> A, A in [Int, Uint];
    Function "in" (A, List(&A)) -> Bool;
    Function "in" (A, Map(&A, &B)) -> Bool;
    Function "[]" (List(&A), Int) -> A;
    Function "[]" (Map(&A, &B), A) -> B;
    Function "[?]" (List(&A), Int) -> Optional(&A);
    Function "[?]" (Map(&A, &B), A) -> Optional(&B);
    Function "[]" "[?]" (Optional(&List(&A)), Int) -> Optional(&A);
    Function "[]" "[?]" (Optional(&Map(&A, &B)), A) -> Optional(&B);
};

const CORE: &[Signature] = signatures! {
    Function "dyn" (A) -> Dyn;
    Function "type" (A) -> Meta(&A);
    Function "size" (A) -> Int, A in [Bytes, Str];
    Function "size" (List(&A)) -> Int;
    Function "size" (Map(&A, &B)) -> Int;
    Method "size" (A) -> Int, A in [Bytes, Str];
    Method "size" (List(&A)) -> Int;
    Method "size" (Map(&A, &B)) -> Int;
    Function "bool" (A) -> Bool, A in [Bool, Str];
    Function "bytes" (A) -> Bytes, A in [Bytes, Str];
    Function "double" (A) -> Double, A in [Double, Int, Str, Uint];
    Function "int" (A) -> Int, A in [Int, Double, DURATION, Str, TIMESTAMP, Uint];
    Function "uint" (A) -> Uint, A in [Uint, Double, Int, Str];
    Function "string" (A) -> Str, A in [Str, Bool, Bytes, Double, DURATION, Int, TIMESTAMP, Uint, IP, CIDR];
    Function "duration" (A) -> DURATION, A in [DURATION, Str];
    Function "timestamp" (A) -> TIMESTAMP, A in [TIMESTAMP, Int, Str];
    Method "getFullYear" "getMonth" "getDayOfYear" "getDayOfMonth" "getDate" "getDayOfWeek" (TIMESTAMP) -> Int;
    Method "getFullYear" "getMonth" "getDayOfYear" "getDayOfMonth" "getDate" "getDayOfWeek" (TIMESTAMP, Str) -> Int;
    Method "getHours" "getMinutes" "getSeconds" "getMilliseconds" (A) -> Int, A in [TIMESTAMP, DURATION];
    Method "getHours" "getMinutes" "getSeconds" "getMilliseconds" (TIMESTAMP, Str) -> Int;

    Function "optional.none" () -> Optional(&A);
    Function "optional.of" "optional.ofNonZeroValue" (A) -> Optional(&A);
    Function "optional.unwrap" (List(&Optional(&A))) -> List(&A);
    Method "unwrapOpt" (List(&Optional(&A))) -> List(&A);
    Method "hasValue" (Optional(&A)) -> Bool;
    Method "value" (Optional(&A)) -> A;
    Method "or" (Optional(&A), Optional(&A)) -> Optional(&A);
    Method "orValue" (Optional(&A), A) -> A;
    Method "first" "last" (List(&A)) -> Optional(&A);
};

const STRINGS_AND_LISTS: &[Signature] = signatures! {
    Function "matches" (Str, Str) -> Bool;
    Method "contains" "startsWith" "endsWith" "matches" (Str, Str) -> Bool;
    Method "lowerAscii" "upperAscii" "trim" (Str) -> Str;
    Method "charAt" "substring" (Str, Int) -> Str;
    Method "substring" (Str, Int, Int) -> Str;
    Method "indexOf" "lastIndexOf" (List(&A), A) -> Int;
    Method "indexOf" "lastIndexOf" (Str, Str) -> Int;
    Method "indexOf" "lastIndexOf" (Str, Str, Int) -> Int;
    Method "replace" (Str, Str, Str) -> Str;
    Method "replace" (Str, Str, Str, Int) -> Str;
    Method "find" (Str, Str) -> Str;
    Method "split" "findAll" (Str, Str) -> List(&Str);
    Method "split" "findAll" (Str, Str, Int) -> List(&Str);
    Method "join" (List(&Str)) -> Str;
    Method "join" (List(&Str), Str) -> Str;
    Method "format" (Str, List(&Dyn)) -> Str;
    Function "strings.quote" "jsonpatch.escapeKey" (Str) -> Str;

    Method "isSorted" (List(&A)) -> Bool, A in [Int, Uint, Double, Bool, DURATION, TIMESTAMP, Str, Bytes];
    Method "min" "max" (List(&A)) -> A, A in [Int, Uint, Double, Bool, DURATION, TIMESTAMP, Str, Bytes];
    Method "sum" (List(&A)) -> A, A in [Int, Uint, Double, DURATION];
    Function "sets.contains" "sets.equivalent" "sets.intersects" (List(&A), List(&A)) -> Bool;
};

const KUBERNETES: &[Signature] = signatures! {
    Function "isQuantity" "isURL" "isIP" "isCIDR" "isSemver" "ip.isCanonical" (Str) -> Bool;

    Function "quantity" (Str) -> QUANTITY;
    Function "sign" (QUANTITY) -> Int;
    Method "isInteger" (QUANTITY) -> Bool;
    Method "asInteger" (QUANTITY) -> Int;
    Method "asApproximateFloat" (QUANTITY) -> Double;
    Method "add" "sub" (QUANTITY, A) -> QUANTITY, A in [QUANTITY, Int];
    Method "compareTo" (A, A) -> Int, A in [QUANTITY, SEMVER];
    Method "isLessThan" "isGreaterThan" (A, A) -> Bool, A in [QUANTITY, SEMVER];

    Function "semver" (Str) -> SEMVER;
    Function "semver" (Str, Bool) -> SEMVER;
    Function "isSemver" (Str, Bool) -> Bool;
    Method "major" "minor" "patch" (SEMVER) -> Int;

    Function "url" (Str) -> URL;
    Method "getScheme" "getHost" "getHostname" "getPort" "getEscapedPath" (URL) -> Str;
    Method "getQuery" (URL) -> Map(&Str, &List(&Str));

    Function "ip" (Str) -> IP;
    Method "family" (IP) -> Int;
    Method "isUnspecified" "isLoopback" "isLinkLocalUnicast" "isLinkLocalMulticast" "isGlobalUnicast" (IP) -> Bool;
    Function "cidr" (Str) -> CIDR;
    Method "ip" (CIDR) -> IP;
    Method "prefixLength" (CIDR) -> Int;
    Method "masked" (CIDR) -> CIDR;
    Method "containsIP" (CIDR, A) -> Bool, A in [Str, IP];
    Method "containsCIDR" (CIDR, A) -> Bool, A in [Str, CIDR];

    Function "format.named" (Str) -> Optional(&FORMAT);
    Function "format.dns1123Label" "format.dns1123Subdomain" "format.dns1035Label" () -> FORMAT;
    Function "format.dns1123LabelPrefix" "format.dns1123SubdomainPrefix" "format.dns1035LabelPrefix" () -> FORMAT;
    Function "format.qualifiedName" "format.labelValue" "format.uri" "format.uuid" () -> FORMAT;
    Function "format.byte" "format.date" "format.datetime" () -> FORMAT;
    Method "validate" (FORMAT, Str) -> Optional(&List(&Str));

    Method "path" (AUTHORIZER, Str) -> PATH_CHECK;
    Method "group" (AUTHORIZER, Str) -> GROUP_CHECK;
    Method "serviceAccount" (AUTHORIZER, Str, Str) -> AUTHORIZER;
    Method "resource" (GROUP_CHECK, Str) -> RESOURCE_CHECK;
    Method "subresource" "namespace" "name" "fieldSelector" "labelSelector" (RESOURCE_CHECK, Str) -> RESOURCE_CHECK;
    Method "check" (A, Str) -> DECISION, A in [PATH_CHECK, RESOURCE_CHECK];
    Method "allowed" "errored" (DECISION) -> Bool;
    Method "reason" "error" (DECISION) -> Str;
};

pub fn named(name: &str) -> impl Iterator<Item = &'static Signature> {
    let all = [OPERATORS, CORE, STRINGS_AND_LISTS, KUBERNETES].into_iter().flatten();
    all.filter(move |signature| signature.names.contains(&name))
}
