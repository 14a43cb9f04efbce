//! Derives Applications and KindActionMappings from labelled objects.
