//! Keeps default conditions and derives others with CEL.
