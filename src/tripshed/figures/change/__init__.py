"""The figures of a comparison of periods. `chapter` lists them."""
