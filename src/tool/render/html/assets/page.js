/* Puts the page together from the report that it carries. */
/* global drawPage, overview, findingSections, memorySection, holdingsSection, timelineSection, flameSection */
/* global retentionSection, baselineSection, suppressionsSection, scopesSection, kindsSection, poolsSection */
/* global processesSection */

drawPage(overview, [findingSections, baselineSection, suppressionsSection, memorySection, timelineSection, flameSection,
	retentionSection, holdingsSection, scopesSection, kindsSection, poolsSection, processesSection]);
