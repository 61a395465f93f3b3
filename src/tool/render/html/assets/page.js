/* Puts the page together from the report that it carries. */
/* global drawPage, overview, findingSections, memorySection, inUseSection, timelineSection, flameSection */
/* global retentionSection, baselineSection, suppressionsSection, scopesSection, kindsSection, poolsSection */
/* global processesSection */

drawPage(overview, [findingSections, baselineSection, suppressionsSection, memorySection, timelineSection, flameSection,
	retentionSection, inUseSection, scopesSection, kindsSection, poolsSection, processesSection]);
