"""What the workbench has open. Widgets only draw it."""
